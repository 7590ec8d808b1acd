#pragma once

#include <sys/time.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace muster::bench {

/// How long a server may keep a client waiting.
inline constexpr timeval patience{.tv_sec = 30};

/// A blocking, buffered connection to a loopback port. What is written leaves when a read next
/// needs the network, so a window of commands is one system call.
class Connection {
 public:
  explicit Connection(std::uint16_t port);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  template <class... Parts>
  void write(const Parts&... parts) {
    ((output_ += parts), ...);
  }

  /// Reads up to the next CRLF, and drops that.
  std::string read_line();
  std::string read_bytes(std::size_t size);
  /// Reads `size` bytes, and drops the CRLF after them.
  std::string read_block(std::size_t size);
  /// Whether `text` arrives before a silence of that length. It is left to be read.
  bool receives(std::string_view text, std::chrono::milliseconds silence);

 private:
  void flush();
  void receive();

  int socket_;
  std::string output_;
  std::string input_;
  std::size_t consumed_ = 0;
};

}  // namespace muster::bench
