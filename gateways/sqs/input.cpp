#include "gateways/sqs/input.hpp"

#include <algorithm>
#include <map>

#include "gateways/sqs/fault.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

void check_bulk(std::string_view what, std::size_t values, std::size_t depth) {
  if (values <= limits::values && depth <= limits::depth) return;
  throw Fault{codes::malformed, std::string{what} + " may have " + std::to_string(limits::values) +
                                    " values, nested " + std::to_string(limits::depth) + " deep"};
}

void plant(Json& tree, const std::string& name, std::string value) {
  check_bulk("the request", 0, std::ranges::count(name, '.'));
  Json* node = &tree;
  for (const std::string_view part : split(name, '.')) {
    if (!node->is_string()) node = &(*node)[std::string{part}];
  }
  if (!node->is_null()) throw Fault{codes::malformed, shown(name) + " is given twice"};
  *node = std::move(value);
}

}  // namespace

Json parse_json(std::string_view what, std::string_view text) {
  std::size_t values = 0;
  const auto count = [&](int depth, Json::parse_event_t event, const Json& /*value*/) {
    using Event = Json::parse_event_t;
    if (event == Event::value || event == Event::object_start || event == Event::array_start)
      check_bulk(what, ++values, depth);
    return true;
  };
  // The parser would take a NUL for the end.
  if (text.find('\0') != std::string_view::npos) return Json::value_t::discarded;
  return Json::parse(text.begin(), text.end(), count, false);
}

Json parse_form(const web::Request& request) {
  check_bulk("the request", std::ranges::count(request.body, '&'), 0);
  Json tree = Json::object();
  for (auto& [name, value] : request.query()) plant(tree, name, std::move(value));
  for (auto& [name, value] : web::parse_pairs(request.body)) plant(tree, name, std::move(value));
  return tree;
}

std::string Input::text() const {
  if (value_->is_string()) return value_->get<std::string>();
  if (value_->is_number() || value_->is_boolean()) return value_->dump();
  throw Fault{codes::invalid_value, name_ + " must be a single value"};
}

std::optional<Input> Input::member(std::string_view name) const {
  if (!value_->is_object()) throw Fault{codes::invalid_value, name_ + " must be a structure"};
  const auto found = value_->find(std::string{name});
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return Input{*found, is_form_, std::string{name}};
}

std::optional<std::string> Input::find(const char* name) const {
  const auto found = member(name);
  return found ? std::optional{found->text()} : std::nullopt;
}

std::string Input::need(const char* name) const {
  std::string text = find(name).value_or("");
  if (!text.empty()) return text;
  throw Fault{codes::missing, "The request must contain the parameter " + std::string{name} + '.'};
}

std::optional<std::uint32_t> Input::number(const char* name, Range range) const {
  const auto text = find(name);
  if (!text) return std::nullopt;
  if (const auto number = number_in(*text, range)) return number;
  throw Fault{codes::invalid_value, outside(name, *text, range)};
}

std::vector<Input> Input::list(const char* name, std::string_view form_name) const {
  auto found = member(name);
  if (!found && is_form_ && !form_name.empty()) found = member(form_name);
  std::vector<Input> items;
  if (!found) return items;
  const Json* node = found->value_;
  const std::string item = "an item of " + found->name_;
  if (!is_form_) {
    if (!node->is_array()) throw Fault{codes::invalid_value, found->name_ + " must be a list"};
    for (const Json& each : *node) items.emplace_back(each, false, item);
    return items;
  }
  for (const char* wrapper : {"member", "entry"}) {
    if (node->contains(wrapper)) node = &node->at(wrapper);
  }
  if (node->is_string() && found->value_ == node && found->text().empty()) return items;
  // A form's list of one item need not number it.
  if (node->is_string()) return {{*node, true, item}};
  std::multimap<std::uint64_t, const Json*> numbered;
  for (auto each = node->begin(); each != node->end(); ++each) {
    const auto number = runtime::parse_number(each.key());
    if (!number) return {{*node, true, item}};
    numbered.emplace(*number, &*each);
  }
  for (const auto& each : numbered) items.emplace_back(*each.second, true, item);
  return items;
}

std::vector<std::string> Input::texts(const char* name, std::string_view form_name) const {
  std::vector<std::string> all;
  for (const Input& item : list(name, form_name)) all.push_back(item.text());
  return all;
}

std::vector<std::pair<std::string, Input>> Input::map(const char* name,
                                                      std::string_view form_name) const {
  static const Json blank = "";
  std::map<std::string, Input> entries;
  const auto add = [&](const std::string& key, const Json& value) {
    if (!entries.try_emplace(key, value, is_form_, "the value of " + shown(key)).second)
      throw Fault{codes::invalid_value, name + (" has " + shown(key)) + " twice"};
  };
  if (is_form_) {
    for (const Input& entry : list(name, form_name)) {
      auto key = entry.find("Name");
      if (!key) key = entry.find("key");
      auto value = entry.member("Value");
      if (!value) value = entry.member("value");
      add(key ? *key : entry.need("Key"), value ? *value->value_ : blank);
    }
  } else if (const auto found = member(name)) {
    const Json& object = *found->value_;
    if (!object.is_object()) throw Fault{codes::invalid_value, found->name_ + " must be a map"};
    for (auto each = object.begin(); each != object.end(); ++each) add(each.key(), *each);
  }
  return {entries.begin(), entries.end()};
}

std::optional<std::uint32_t> number_in(std::string_view text, Range range) {
  const auto number = runtime::parse_number(text);
  if (!number || *number < range.least || *number > range.most) return std::nullopt;
  return static_cast<std::uint32_t>(*number);
}

std::string outside(std::string_view name, std::string_view text, Range range) {
  return std::string{name} + " must be a whole number from " + std::to_string(range.least) +
         " to " + std::to_string(range.most) + ", not " + shown(text);
}

}  // namespace muster::sqs
