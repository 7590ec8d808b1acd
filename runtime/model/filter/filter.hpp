#pragma once

// Which records a subscription takes. A filter is stored as its text, which is an expression or a
// policy of SNS's, so what a text means is part of the state machine: see docs/upgrades.md.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/error.hpp"
#include "runtime/model/sqs/message.hpp"

namespace muster::runtime {

namespace limits {
inline constexpr std::size_t filter_bytes = 16 << 10;
inline constexpr std::size_t filter_depth = 32;
/// For one record, whose judging nothing can interrupt. They take about a fifth of a second.
inline constexpr std::uint64_t filter_steps = 50'000'000;
}  // namespace limits

/// What one value must meet. A record is an object with a `key`, a `body` and `attributes`.
struct Condition {
  enum class Kind : std::uint8_t {
    // Of its parts.
    all,
    any,
    none,
    /// Its one part holds for some value at the dotted path `text`. A list stands for each of its
    /// items. If there is no such value, it must hold for a missing one.
    field,
    // Of the value's type.
    object,
    scalar,
    literal,  ///< `text` is true, false or null.
    // Of a string, and `text`.
    equal,
    equal_ignoring_case,
    pattern,  ///< Its parts have the texts round its stars.
    network,
    // Of a number, and `number`.
    below,
    at_most,
    exactly,
    at_least,
    above,
  };

  Kind kind{};
  std::string text;
  long double number = 0;  ///< It holds any double, and any 64-bit integer, exactly.
  std::vector<Condition> parts;
  // Set by its filter.
  std::size_t slot = 0;  ///< The number of a field.
  std::size_t values =
      0;  ///< How many parts of `any` or `none` are values. They come first, sorted.
};

struct Judgement {
  std::optional<bool> takes;  ///< Unset if that would need more steps than a record may have.
  std::uint64_t steps = 0;    ///< One for each condition and value, or 8 bytes that are searched.
};

class Filter {
 public:
  /// Blank text takes every record.
  static Result<Filter> parse(std::string_view text);

  [[nodiscard]] Judgement judge(std::string_view key, std::string_view body,
                                std::span<const Attribute> attributes = {}) const;

 private:
  explicit Filter(Condition root);
  void prepare(Condition& condition);

  Condition root_;
  std::size_t fields_ = 0;
};

}  // namespace muster::runtime
