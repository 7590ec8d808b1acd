// Reads a filter in SNS's policy language, such as `{"total": [{"numeric": [">=", 100]}]}`.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "runtime/model/filter/conditions.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime::filters {
namespace {

using Policy = nlohmann::json;

const std::string& operand_text(const std::string& name, const Policy& operand) {
  if (!operand.is_string()) throw Mistake{name + " takes a string"};
  return operand.get_ref<const std::string&>();
}

Condition equal_to(const Policy& value) {
  if (value.is_structured())
    throw Mistake{"a value to match is a string, a number, true, false or null"};
  if (value.is_string()) return {Kind::equal, value.get<std::string>()};
  if (value.is_number()) return {.kind = Kind::exactly, .number = value.get<long double>()};
  return {Kind::literal, value.dump()};
}

Condition text_test(const std::string& name, const Policy& operand) {
  if (name == "prefix")
    return {.kind = Kind::pattern, .parts = {{.text = operand_text(name, operand)}, {}}};
  if (name == "suffix")
    return {.kind = Kind::pattern, .parts = {{}, {.text = operand_text(name, operand)}}};
  if (name == "equals-ignore-case") return {Kind::equal_ignoring_case, operand_text(name, operand)};
  if (name == "wildcard") return pattern_condition(operand_text(name, operand));
  throw Mistake{"'" + printable(name, 30) + "' is not an operator that can stand there"};
}

Condition numeric_test(const Policy& terms) {
  const auto refuse = [] {
    throw Mistake{R"(numeric takes a sign and a number, or a range such as [">", 0, "<=", 9])"};
  };
  if (!terms.is_array() || (terms.size() != 2 && terms.size() != 4)) refuse();
  Condition all{Kind::all};
  for (std::size_t i = 0; i < terms.size(); i += 2) {
    const auto kind = comparison_of(terms[i].is_string() ? terms[i].get<std::string>() : "");
    if (!kind || !terms[i + 1].is_number()) refuse();
    all.parts.push_back({.kind = kind.value_or(Kind{}), .number = terms[i + 1].get<long double>()});
  }
  const Condition& low = all.parts.front();
  const Condition& high = all.parts.back();
  if (terms.size() == 4 &&
      (low.kind <= Kind::exactly || high.kind >= Kind::exactly || low.number >= high.number))
    refuse();
  return all;
}

/// `read` for each item of a list, or for a value that stands alone.
Condition of_each(Kind kind, const Policy& values, const auto& read) {
  if (!values.is_array()) return around(kind, read(values));
  if (values.empty()) throw Mistake{"a list cannot be empty"};
  Condition whole{kind};
  for (const Policy& value : values) whole.parts.push_back(read(value));
  return whole;
}

const std::string& operator_in(const Policy& test) {
  if (test.size() != 1) throw Mistake{"an object in a list has exactly one operator"};
  return test.begin().key();
}

Condition anything_but(const Policy& unwanted) {
  Condition all = around(Kind::all, {Kind::scalar});
  if (unwanted.is_object()) {
    const std::string& name = operator_in(unwanted);
    all.parts.push_back(of_each(Kind::none, unwanted.front(),
                                [&](const Policy& each) { return text_test(name, each); }));
  } else {
    all.parts.push_back(of_each(Kind::none, unwanted, equal_to));
  }
  return all;
}

Condition value_test(const Policy& test) {
  if (!test.is_object()) return equal_to(test);
  const std::string& name = operator_in(test);
  const Policy& operand = test.front();
  if (name == "anything-but") return anything_but(operand);
  if (name == "numeric") return numeric_test(operand);
  if (name == "exists") {
    if (!operand.is_boolean()) throw Mistake{"exists takes true or false"};
    return around(operand.get<bool>() ? Kind::any : Kind::none, {Kind::scalar});
  }
  if (name != "cidr") return text_test(name, operand);
  if (!is_in_network(operand_text(name, operand), "").has_value())
    throw Mistake{"cidr takes a network such as 10.0.0.0/24"};
  return {Kind::network, operand.get<std::string>()};
}

Condition members_test(const Policy& members, bool may_nest, std::size_t depth) {
  if (!members.is_object() || members.empty())
    throw Mistake{"each part of a policy is an object with at least one key"};
  const auto inner = [&](const Policy& part) {
    return members_test(part, may_nest, deeper(depth));
  };
  Condition all{Kind::all};
  for (const auto& [name, rule] : members.get_ref<const Policy::object_t&>()) {
    if (!rule.is_structured())
      throw Mistake{"'" + printable(name, 30) + "' must have a list or an object"};
    if (rule.is_object() && !may_nest) throw Mistake{"a policy for attributes cannot be nested"};
    if (rule.is_object()) {
      all.parts.push_back(around(Kind::field, inner(rule), name));
    } else if (name == "$or") {
      all.parts.push_back(of_each(Kind::any, rule, inner));
    } else {
      all.parts.push_back(around(Kind::field, of_each(Kind::any, rule, value_test), name));
    }
  }
  return all;
}

}  // namespace

Condition read_policy(std::string_view scope, std::string_view text) {
  const Policy policy = Policy::parse(text, nullptr, false);
  // The parser would take a NUL for the end.
  if (!policy.is_object() || text.find('\0') != std::string_view::npos)
    throw Mistake{"a policy is one JSON object, with nothing after it"};
  if (policy.empty()) return {Kind::all};
  Condition all = members_test(policy, scope == "body", 0);
  all.parts.push_back({Kind::object});
  return around(Kind::field, std::move(all), std::string{scope});
}

}  // namespace muster::runtime::filters
