#include "runtime/model/filter/conditions.hpp"

#include <arpa/inet.h>

#include <array>
#include <charconv>
#include <cmath>

#include "runtime/model/text.hpp"

namespace muster::runtime::filters {
namespace {

template <class Number>
std::optional<long double> whole_text_as(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

using AddressBytes = std::array<unsigned char, 16>;

std::optional<AddressBytes> address_bytes(int family, std::string_view text) {
  AddressBytes bytes{};
  if (text.size() > INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos ||
      ::inet_pton(family, std::string{text}.c_str(), bytes.data()) != 1)
    return std::nullopt;
  return bytes;
}

}  // namespace

Condition around(Kind kind, Condition part, std::string text) {
  Condition whole{kind, std::move(text)};
  whole.parts.push_back(std::move(part));
  return whole;
}

Condition pattern_condition(std::string_view pattern) {
  Condition whole = around(Kind::pattern, {});
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '*') {
      whole.parts.emplace_back();
      continue;
    }
    if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
    whole.parts.back().text += pattern[at];
  }
  return whole;
}

std::size_t deeper(std::size_t depth) {
  if (depth < limits::filter_depth) return depth + 1;
  throw Mistake{"it may be nested " + std::to_string(limits::filter_depth) + " deep"};
}

std::optional<Kind> comparison_of(std::string_view sign) {
  if (sign == "<") return Kind::below;
  if (sign == "<=") return Kind::at_most;
  if (sign == "=") return Kind::exactly;
  if (sign == ">=") return Kind::at_least;
  if (sign == ">") return Kind::above;
  return std::nullopt;
}

std::optional<long double> decimal_of(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (const auto number = whole_text_as<std::int64_t>(text)) return number;
  if (const auto number = whole_text_as<std::uint64_t>(text)) return number;
  return whole_text_as<double>(text);
}

std::optional<bool> is_in_network(std::string_view network, std::string_view address) {
  const std::size_t slash = network.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const int family = network.find(':') == std::string_view::npos ? AF_INET : AF_INET6;
  const auto base = address_bytes(family, network.substr(0, slash));
  const auto bits = parse_number(network.substr(slash + 1));
  if (!base || !bits || *bits > (family == AF_INET ? 32 : 128)) return std::nullopt;
  const auto bytes = address_bytes(family, address);
  if (!bytes) return false;
  for (std::size_t bit = 0; bit < *bits; ++bit) {
    if ((((*base)[bit / 8] ^ (*bytes)[bit / 8]) & 0x80U >> bit % 8) != 0) return false;
  }
  return true;
}

}  // namespace muster::runtime::filters
