#pragma once

// How tests of handlers wait. Each wait throws after a time that only a failing test reaches.

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <thread>

namespace muster::tests {

template <class Condition>
void eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{60};
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"waited in vain"};
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

inline void await_stop(const std::stop_token& token) {
  eventually([&] { return token.stop_requested(); });
}

/// Holds threads up until it is opened. Copies are one gate, so a handler that outlives its test
/// can keep one.
class Gate {
 public:
  void open() const { *open_ = true; }
  void pass() const {
    *reached_ = true;
    eventually([&] { return open_->load(); });
  }
  /// A job counts as running before its handler has begun, and until then a stop hands it back.
  void await_arrival() const {
    eventually([&] { return reached_->load(); });
  }

 private:
  std::shared_ptr<std::atomic<bool>> reached_ = std::make_shared<std::atomic<bool>>(false);
  std::shared_ptr<std::atomic<bool>> open_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace muster::tests
