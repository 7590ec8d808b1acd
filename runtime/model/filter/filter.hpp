#pragma once

// Which records a subscription takes. A filter is stored as its text, which is an expression or a
// policy of SNS's, so what a text means is part of the state machine: see docs/upgrades.md.

#include <cstddef>
#include <cstdint>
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
inline constexpr std::size_t filter_glob_bytes = 256;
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
    prefix,
    suffix,
    glob,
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
  std::size_t slot = 0;  ///< The number of a field within its filter.
};

class Filter {
 public:
  /// Blank text takes every record.
  static Result<Filter> parse(std::string_view text);

  [[nodiscard]] bool takes(std::string_view key, std::string_view body,
                           std::span<const Attribute> attributes = {}) const;

 private:
  explicit Filter(Condition root);
  void number_fields(Condition& condition);

  Condition root_;
  std::size_t fields_ = 0;
};

}  // namespace muster::runtime
