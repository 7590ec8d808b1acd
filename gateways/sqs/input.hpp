#pragma once

// A request's parameters, read alike from both protocols. A form such as `Tag.1.Key=a` becomes a
// tree too, and only the names of lists and maps differ. Everything here throws `Fault`.

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gateways/web/message.hpp"

namespace muster::sqs {

using Json = nlohmann::json;

/// Within the limits on depth and size.
Json parse_json(std::string_view what, std::string_view text);
/// The parameters of the URL and of the body.
Json parse_form(const web::Request& request);

struct Range {
  std::uint32_t least = 0;
  std::uint32_t most = 0;
};

/// One value of a tree, which must outlive it.
class Input {
 public:
  Input(const Json& value, bool is_form, std::string name = "the request")
      : value_(&value), is_form_(is_form), name_(std::move(name)) {}

  /// A number is its digits, and a boolean its word.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] std::optional<std::string> find(const char* name) const;
  /// It must be there, and not be empty.
  [[nodiscard]] std::string need(const char* name) const;
  [[nodiscard]] std::optional<std::uint32_t> number(const char* name, Range range) const;

  /// A form may have it under either name.
  [[nodiscard]] std::vector<Input> list(const char* name, std::string_view form_name = {}) const;
  [[nodiscard]] std::vector<std::string> texts(const char* name,
                                               std::string_view form_name = {}) const;
  /// In the order of its keys.
  [[nodiscard]] std::vector<std::pair<std::string, Input>> map(
      const char* name, std::string_view form_name = {}) const;

 private:
  [[nodiscard]] std::optional<Input> member(std::string_view name) const;

  const Json* value_;
  bool is_form_;
  std::string name_;
};

/// Nothing unless `text` is a whole number in the range.
std::optional<std::uint32_t> number_in(std::string_view text, Range range);
/// Says what `name` must be.
std::string outside(std::string_view name, std::string_view text, Range range);

}  // namespace muster::sqs
