#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::protocol {

/// The words of one command, its name first. They share a buffer that the next command reuses.
class PackedWords {
 public:
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] std::size_t bytes() const { return text_.size(); }
  /// Even an empty word takes room once it has been read.
  [[nodiscard]] std::size_t footprint() const { return bytes() + size() * sizeof(std::string); }
  /// About what it took on the wire.
  [[nodiscard]] std::size_t framed_bytes() const { return bytes() + 7 * size(); }

  std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return std::string_view{text_}.substr(start, ends_[index] - start);
  }

  /// With room for some options after it. Growing for those would copy a large word again.
  void extend_word(std::string_view bytes) {
    if (bytes.size() > kept_bytes) text_.reserve(text_.size() + bytes.size() + option_bytes);
    text_ += bytes;
  }
  void extend_word(char byte) { text_ += byte; }
  void end_word() { ends_.push_back(static_cast<std::uint32_t>(text_.size())); }

  void clear() {
    text_.clear();
    ends_.clear();
    if (text_.capacity() > kept_bytes) text_.shrink_to_fit();
    if (ends_.capacity() * sizeof(std::uint32_t) > kept_bytes) ends_.shrink_to_fit();
  }

 private:
  static constexpr std::size_t kept_bytes = 4 << 10;
  static constexpr std::size_t option_bytes = 256;

  std::string text_;
  std::vector<std::uint32_t> ends_;
};

}  // namespace muster::protocol
