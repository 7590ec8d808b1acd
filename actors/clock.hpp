#pragma once

#include <chrono>

#include "runtime/model/time.hpp"

namespace muster::actors {

/// The time that jobs live by: this process's own, unless a test overrides it.
class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual runtime::Instant now() const {
    return std::chrono::floor<runtime::Micros>(std::chrono::steady_clock::now());
  }
  [[nodiscard]] virtual runtime::WallTime wall() const {
    return std::chrono::floor<runtime::Micros>(std::chrono::system_clock::now());
  }
};

}  // namespace muster::actors
