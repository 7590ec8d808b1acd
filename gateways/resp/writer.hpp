#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/model/error.hpp"

namespace muster::resp {

/// Replies have the same shape in both, except for nulls and maps.
enum class Protocol : std::uint8_t { resp2 = 2, resp3 = 3 };

/// Appends replies to a buffer.
class Writer {
 public:
  Writer(std::string& buffer, Protocol protocol) : buffer_(buffer), protocol_(protocol) {}

  [[nodiscard]] Writer speaking(Protocol protocol) const { return {buffer_, protocol}; }

  /// Never for a user's bytes, which could end the line.
  void simple(std::string_view text);
  void ok() { simple("OK"); }
  void bulk(std::string_view bytes);
  void integer(std::integral auto number) { header(':', static_cast<std::int64_t>(number)); }
  void null_bulk();
  void null_array();

  /// The message is escaped, so it may quote anything.
  void error(std::string_view code, std::string_view message);
  void error(const runtime::Error& refusal) { error(name(refusal.code), refusal.message); }

  /// The items, or each name and its value, are written next.
  void array(std::size_t items) { header('*', static_cast<std::int64_t>(items)); }
  void map(std::size_t pairs);

  void field(std::string_view name, std::string_view bytes) {
    bulk(name);
    bulk(bytes);
  }
  void field(std::string_view name, std::integral auto number) {
    bulk(name);
    integer(number);
  }

  /// What another writer wrote.
  void encoded(std::string_view replies) { buffer_ += replies; }

 private:
  void header(char type, std::int64_t number);

  std::string& buffer_;
  Protocol protocol_;
};

}  // namespace muster::resp
