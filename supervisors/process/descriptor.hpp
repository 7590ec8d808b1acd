#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

namespace muster::supervisors {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  /// The caller now owns it.
  [[nodiscard]] int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

  /// Whether a read would return at once, with bytes or with the end.
  [[nodiscard]] bool is_readable() const {
    pollfd watched{number_, POLLIN, 0};
    return ::poll(&watched, 1, 0) > 0;
  }

 private:
  int number_ = -1;
};

/// `errno` as a value.
[[nodiscard]] inline std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace muster::supervisors
