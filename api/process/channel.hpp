#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "supervisors/process/descriptor.hpp"

namespace muster::detail {

/// The socket between a worker and its child. See messages.hpp for what it carries.
class Channel {
 public:
  explicit Channel(supervisors::Descriptor socket) : socket_(std::move(socket)) {}

  [[nodiscard]] bool is_readable() const { return socket_.is_readable(); }

  /// False if the other side has gone.
  bool send(std::string_view message) const;
  /// Nothing if the other side has gone, or claims a size that no message has.
  [[nodiscard]] std::optional<std::string> receive() const;

 private:
  supervisors::Descriptor socket_;
};

}  // namespace muster::detail
