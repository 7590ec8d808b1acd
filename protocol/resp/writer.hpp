#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/model/error.hpp"

namespace muster::protocol {

/// Replies have the same shape in both, except for nulls and maps.
enum class RespVersion : std::uint8_t { resp2 = 2, resp3 = 3 };

/// Appends replies to a buffer.
class RespWriter {
 public:
  RespWriter(std::string& buffer, RespVersion version) : buffer_(buffer), version_(version) {}

  [[nodiscard]] RespWriter speaking(RespVersion version) const { return {buffer_, version}; }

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

  /// Starts an array whose size `close_array` is told, with what this returns.
  std::size_t open_array() {
    buffer_ += "*0\r\n";
    return buffer_.size() - 3;
  }
  void close_array(std::size_t start, std::size_t items);

 private:
  void header(char type, std::int64_t number);

  std::string& buffer_;
  RespVersion version_;
};

}  // namespace muster::protocol
