#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace muster::detail {

/// The socket between a worker and its child. See messages.hpp for what it carries.
class Channel {
 public:
  /// Owns the descriptor.
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// False if the other side has gone.
  bool send(std::string_view message) const;
  /// Nothing if the other side has gone, or claims a size that no message has.
  [[nodiscard]] std::optional<std::string> receive() const;

 private:
  int descriptor_;
};

}  // namespace muster::detail
