#pragma once

#include "supervisors/process/descriptor.hpp"

namespace muster::detail {

/// Stays open once any thread, or a signal handler, has opened it.
class Latch {
 public:
  /// Throws `std::system_error` if the process has no descriptor left.
  Latch();

  void open() const;
  void close() const;
  /// Readable while it is open.
  [[nodiscard]] int descriptor() const { return events_.get(); }

 private:
  supervisors::Descriptor events_;
};

/// Blocks until SIGINT or SIGTERM comes to any thread, or either latch opens. One signal ends the
/// waits of all threads, and the last of them puts back what the signals did before.
void await_stop_signal(const Latch& one, const Latch& other);

}  // namespace muster::detail
