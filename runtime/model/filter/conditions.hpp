#pragma once

// What the two ways of writing a filter, and its matching, have in common.

#include <optional>
#include <string>
#include <string_view>

#include "runtime/model/filter/filter.hpp"

namespace muster::runtime::filters {

using Kind = Condition::Kind;

/// The readers throw it.
struct Mistake {
  std::string cause;
};

Condition read_expression(std::string_view text);
/// `scope` is "body" or "attributes".
Condition read_policy(std::string_view scope, std::string_view text);

Condition around(Kind kind, Condition part, std::string text = {});
/// A star stands for any text, and a backslash makes the next character plain.
Condition pattern_condition(std::string_view pattern);
/// Throws for a level that is too deep.
std::size_t deeper(std::size_t depth);

/// The test that a sign such as "<=" stands for.
std::optional<Kind> comparison_of(std::string_view sign);
std::optional<long double> decimal_of(std::string_view text);
/// Nothing unless `network` is one, such as "10.0.0.0/8".
std::optional<bool> is_in_network(std::string_view network, std::string_view address);

}  // namespace muster::runtime::filters
