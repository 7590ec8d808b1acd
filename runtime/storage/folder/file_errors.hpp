#pragma once

// What an error of the file system means for a node, which depends on what can cure it.

#include <string>

#include "runtime/model/storage_fault.hpp"

namespace muster::runtime {

/// The process has run out of descriptors or memory. All that it has stored is whole.
class Shortage : public StorageFault {
 public:
  using StorageFault::StorageFault;
};

/// Throws the kind of `StorageFault` that an `errno` stands for: "<failure>: <reason>".
[[noreturn]] void throw_file_error(int error, bool reading, const std::string& failure,
                                   const std::string& reason);

}  // namespace muster::runtime
