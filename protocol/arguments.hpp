#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/packed_words.hpp"
#include "runtime/model/error.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/resources.hpp"
#include "runtime/model/time.hpp"

namespace muster::protocol {

/// Reads a request's arguments from left to right. After the first mistake it has no more, and
/// gives zeros, so a command is read as if all were well and `error` is asked once, at the end.
///
/// Each `what` names the value in an error message.
class Arguments {
 public:
  explicit Arguments(const PackedWords& words, std::size_t first = 1)
      : words_(words), next_(first) {}

  [[nodiscard]] std::size_t left() const { return error_ ? 0 : words_.size() - next_; }
  [[nodiscard]] bool more() const { return left() > 0; }

  /// Takes the next argument if it is this keyword, in any case.
  bool accept(std::string_view keyword);
  /// Takes the next argument if it is a whole number.
  std::optional<std::uint64_t> accept_number();

  std::string_view text(std::string_view what);
  /// Any text but none.
  std::string name(std::string_view what);
  /// A whole number, up to `most` either way from zero.
  std::int32_t integer(std::string_view what, std::int32_t most);
  std::uint64_t number(std::string_view what, std::uint64_t least = 0,
                       std::uint64_t most = std::numeric_limits<std::int64_t>::max());
  /// How many of something are wanted: at least one, and any greater number will do.
  std::uint32_t count(std::string_view what);
  runtime::Millis duration(std::string_view what);
  /// A number of milliseconds, where 0 means for ever and gives nothing.
  std::optional<runtime::Millis> timeout(std::string_view what);
  runtime::WallTime time(std::string_view what);
  runtime::Resources resources(std::string_view what);
  runtime::JobId job_id();
  /// A token or a bare id.
  runtime::JobRef job_ref();

  void refuse(runtime::Error error);
  void refuse(std::string message) { refuse({runtime::ErrorCode::invalid, std::move(message)}); }
  /// Says that the argument that was just taken is not what `what` must be.
  void refuse_value(std::string_view what, std::string_view expected);
  /// Says that the next argument is no known option, or whatever else `kind` names.
  void refuse_unknown(std::string_view kind = "option");

  std::optional<runtime::Error>& error() { return error_; }

 private:
  template <class T>
  T value_of(runtime::Result<T> result);

  const PackedWords& words_;
  std::size_t next_;
  std::optional<runtime::Error> error_;
};

}  // namespace muster::protocol
