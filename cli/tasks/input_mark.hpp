#pragma once

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <optional>

namespace muster::cli {

/// Where standard input stands, so that a command that is run again can read the same.
class InputMark {
 public:
  /// False if some of it may be used up for good.
  [[nodiscard]] bool go_back() const {
    if (offset_ >= 0) return lseek(STDIN_FILENO, offset_, SEEK_SET) >= 0;
    return left_ && left_ == left_in_closed_pipe();
  }

 private:
  /// Nothing while a writer could add more.
  static std::optional<int> left_in_closed_pipe() {
    pollfd input{STDIN_FILENO, POLLIN, 0};
    int bytes = 0;
    const bool closed = poll(&input, 1, 0) > 0 && (input.revents & POLLHUP) != 0;
    return closed && ioctl(STDIN_FILENO, FIONREAD, &bytes) == 0 ? std::optional{bytes}
                                                                : std::nullopt;
  }

  const off_t offset_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
  const std::optional<int> left_ = left_in_closed_pipe();
};

}  // namespace muster::cli
