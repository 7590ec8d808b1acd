#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

namespace muster::gateway {

/// Bytes that are added at one end and taken from the other. It gives large buffers back, so that
/// an idle connection is small whatever it once carried.
class ByteQueue {
 public:
  [[nodiscard]] std::string_view bytes() const { return std::string_view{buffer_}.substr(taken_); }
  [[nodiscard]] std::size_t size() const { return buffer_.size() - taken_; }
  /// With the bytes that were taken and, unless it is small, the room to grow.
  [[nodiscard]] std::size_t footprint() const {
    return buffer_.capacity() > kept_bytes ? buffer_.capacity() : buffer_.size();
  }

  /// Only to be appended to.
  std::string& back() { return buffer_; }

  void take(std::size_t count) {
    taken_ += count;
    // Waiting until half is dead keeps the cost of moving the rest constant for each byte.
    if (taken_ < size() || (size() > kept_bytes && taken_ < read_bytes)) return;
    buffer_.erase(0, taken_);
    taken_ = 0;
    if (buffer_.capacity() > std::max(kept_bytes, 4 * size())) buffer_.shrink_to_fit();
  }

 private:
  static constexpr std::size_t kept_bytes = 4 << 10;
  /// What one read brings is mostly taken at once, and so is not worth moving.
  static constexpr std::size_t read_bytes = 128 << 10;

  std::string buffer_;
  std::size_t taken_ = 0;
};

}  // namespace muster::gateway
