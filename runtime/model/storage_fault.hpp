#pragma once

#include <stdexcept>

namespace muster::runtime {

/// Stored data cannot be read, written or believed. No restart of an actor mends that, and going on
/// could give a wrong answer, so the node stops.
class StorageFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace muster::runtime
