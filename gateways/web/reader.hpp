#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "gateways/web/message.hpp"

namespace muster::web {

/// Reads one request from a client's bytes. It allocates only for bytes that came.
class Reader {
 public:
  enum class Outcome : std::uint8_t {
    incomplete,  ///< Call again with what was left, followed by more.
    head,        ///< All but the body has been read. Call again.
    request,
  };

  Reader();
  ~Reader();

  /// Removes from `input` what it has read. After it has thrown `Problem`, the framing is lost.
  Outcome read(std::string_view& input);
  [[nodiscard]] Request& request() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace muster::web
