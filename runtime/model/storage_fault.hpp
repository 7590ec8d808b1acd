#pragma once

#include <stdexcept>

namespace muster::runtime {

/// Stored data cannot be read, written or believed. No restart of an actor cures that, and going on
/// could give a wrong answer, so the node stops.
class StorageFault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What was stored is no longer there as it was written. Another node's copy may be whole.
class Damage : public StorageFault {
 public:
  using StorageFault::StorageFault;
};

/// A write found no room. All that was stored before it is whole.
class DiskFull : public StorageFault {
 public:
  using StorageFault::StorageFault;
};

}  // namespace muster::runtime
