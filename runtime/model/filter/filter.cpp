#include "runtime/model/filter/filter.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>
#include <tuple>

#include "runtime/model/filter/conditions.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace filters {
namespace {

struct Value {
  enum class Type : std::uint8_t { missing, object, literal, text, number };
  Type type{};
  std::string_view text;
  long double number = 0;
};

bool is_value(const Condition& test) {
  return test.kind == Kind::equal || test.kind == Kind::exactly;
}

using ValueOrder = std::tuple<Kind, long double, std::string_view>;

ValueOrder order_of(const Condition& test) { return {test.kind, test.number, test.text}; }

bool is_among(std::span<const Condition> sorted, const Value& value) {
  if (value.type < Value::Type::text) return false;
  const Kind kind = value.type == Value::Type::text ? Kind::equal : Kind::exactly;
  return std::ranges::binary_search(sorted, ValueOrder{kind, value.number, value.text}, {},
                                    order_of);
}

/// It takes a time that is linear in both.
bool fits_pattern(std::span<const Condition> pieces, std::string_view text) {
  const std::string& first = pieces.front().text;
  const std::string& last = pieces.back().text;
  if (pieces.size() == 1) return text == first;
  if (text.size() < first.size() + last.size() || !text.starts_with(first) || !text.ends_with(last))
    return false;
  text = text.substr(first.size(), text.size() - first.size() - last.size());
  for (const Condition& piece : pieces.subspan(1, pieces.size() - 2)) {
    const auto* found = static_cast<const char*>(
        ::memmem(text.data(), text.size(), piece.text.data(), piece.text.size()));
    if (found == nullptr) return false;
    text = {found + piece.text.size(), text.end()};
  }
  return true;
}

bool text_meets(const Condition& test, std::string_view text) {
  switch (test.kind) {
    case Kind::equal: return text == test.text;
    case Kind::equal_ignoring_case: return equal_ignoring_case(text, test.text);
    case Kind::pattern: return fits_pattern(test.parts, text);
    case Kind::network: return is_in_network(test.text, text).value_or(false);
    default: return false;
  }
}

/// Beyond the one step of any test.
std::size_t steps_for_text(const Condition& test, std::string_view text) {
  if (test.kind == Kind::network) return 32;
  if (test.kind == Kind::equal_ignoring_case) return std::min(text.size(), test.text.size());
  if (test.kind != Kind::pattern) return 0;
  return test.parts.size() > 2 ? 4 * test.parts.size() + text.size() / 8 : 1;
}

bool number_meets(const Condition& test, long double number) {
  switch (test.kind) {
    case Kind::below: return number < test.number;
    case Kind::at_most: return number <= test.number;
    case Kind::exactly: return number == test.number;
    case Kind::at_least: return number >= test.number;
    case Kind::above: return number > test.number;
    default: return false;
  }
}

/// Judges one record as its values go by, and keeps none of them: a body may have 16 MiB.
class Matcher final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Matcher(const Condition& root, std::size_t fields) : root_(root), verdicts_(fields) {
    seek_fields(root, objects_.emplace_back());
  }

  /// Whether the filter looks at the member of that name, whose values come next.
  bool enter(std::string_view name) {
    if (ignored_ > 0) return false;
    Object& object = objects_.back();
    object.entered.clear();
    if (!spend(object.searches.size())) return false;
    for (const Search& search : object.searches) {
      const std::string_view rest = std::string_view{search.field->text}.substr(search.found);
      if (rest.starts_with(name) && (rest.size() == name.size() || rest[name.size()] == '.'))
        object.entered.push_back({search.field, search.found + name.size() + 1});
    }
    return !object.entered.empty();
  }

  bool see(const Value& value) {
    if (ignored_ > 0) return true;
    if (!spend(objects_.back().entered.size())) return false;
    for (const Search& search : objects_.back().entered) {
      Verdict& verdict = verdicts_[search.field->slot];
      if (search.has_ended() && verdict != Verdict::met)
        verdict = meets(search.field->parts.front(), value) ? Verdict::met : Verdict::unmet;
    }
    return true;
  }

  /// What is not JSON is one string.
  void see_json(std::string_view text) {
    const std::vector<Verdict> before = verdicts_;
    const std::size_t depth = objects_.size();
    if (text.find('\0') == std::string_view::npos && nlohmann::json::sax_parse(text, this)) return;
    verdicts_ = before;
    objects_.resize(depth);
    ignored_ = 0;
    see({Value::Type::text, text});
  }

  void see_attribute(const Attribute& attribute) {
    if (attribute.type.starts_with("Binary") || !enter(attribute.name)) return;
    if (attribute.type == "String.Array") return see_json(attribute.value);
    const auto number =
        attribute.type.starts_with("Number") ? decimal_of(attribute.value) : std::nullopt;
    number ? see_number(*number) : see({Value::Type::text, attribute.value});
  }

  Judgement judgement() {
    const bool is_met = meets(root_, {Value::Type::object});
    return {spend(0) ? std::optional{is_met} : std::nullopt, steps_};
  }

  bool start_object(std::size_t /*size*/) override {
    if (ignored_ > 0 || objects_.back().entered.empty()) {
      ++ignored_;
      return true;
    }
    Object inner;
    for (const Search& search : objects_.back().entered) {
      search.has_ended() ? seek_fields(search.field->parts.front(), inner)
                         : inner.searches.push_back(search);
    }
    objects_.push_back(std::move(inner));
    return spend(objects_.back().searches.size());
  }

  bool end_object() override {
    if (ignored_ > 0) {
      --ignored_;
      return true;
    }
    objects_.pop_back();
    return see({Value::Type::object});
  }

  bool key(std::string& name) override {
    enter(name);
    return spend(0);
  }

  bool start_array(std::size_t /*size*/) override { return true; }
  bool end_array() override { return true; }
  bool null() override { return see({Value::Type::literal, "null"}); }
  bool boolean(bool flag) override { return see({Value::Type::literal, flag ? "true" : "false"}); }
  bool number_integer(std::int64_t number) override { return see_number(number); }
  bool number_unsigned(std::uint64_t number) override { return see_number(number); }
  bool number_float(double number, const std::string& /*text*/) override {
    return see_number(number);
  }
  bool string(std::string& text) override { return see({Value::Type::text, text}); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  enum class Verdict : std::uint8_t { unseen, unmet, met };

  struct Search {
    const Condition* field = nullptr;
    std::size_t found = 0;  ///< The bytes of its path, with a dot after each name.

    [[nodiscard]] bool has_ended() const { return found > field->text.size(); }
  };

  struct Object {
    std::vector<Search> searches;
    std::vector<Search> entered;  ///< Those that go on in its present member.
  };

  bool see_number(long double number) { return see({Value::Type::number, {}, number}); }

  /// False once there have been too many.
  bool spend(std::size_t steps) { return (steps_ += steps) <= limits::filter_steps; }

  void seek_fields(const Condition& condition, Object& object) {
    spend(1);
    if (condition.kind == Kind::field) {
      verdicts_[condition.slot] = Verdict::unseen;
      return object.searches.push_back({&condition});
    }
    for (const Condition& part : std::span{condition.parts}.subspan(condition.values))
      seek_fields(part, object);
  }

  /// An object must just have ended, so that the verdicts on its fields are its own.
  bool meets(const Condition& condition, const Value& value) {
    using Type = Value::Type;
    if (!spend(1 + 2 * std::bit_width(condition.values))) return false;
    const std::span parts{condition.parts};
    const auto is_met = [&](const Condition& part) { return meets(part, value); };
    switch (condition.kind) {
      case Kind::all: return std::ranges::all_of(parts, is_met);
      case Kind::any:
      case Kind::none:
        return (is_among(parts.first(condition.values), value) ||
                std::ranges::any_of(parts.subspan(condition.values), is_met)) ==
               (condition.kind == Kind::any);
      case Kind::field:
        if (value.type == Type::object && verdicts_[condition.slot] != Verdict::unseen)
          return verdicts_[condition.slot] == Verdict::met;
        return meets(condition.parts.front(), {});
      case Kind::object: return value.type == Type::object;
      case Kind::scalar: return value.type > Type::object;
      case Kind::literal: return value.type == Type::literal && value.text == condition.text;
      default:
        return value.type == Type::text
                   ? spend(steps_for_text(condition, value.text)) &&
                         text_meets(condition, value.text)
                   : value.type == Type::number && number_meets(condition, value.number);
    }
  }

  const Condition& root_;
  std::vector<Verdict> verdicts_;  // By slot.
  std::vector<Object> objects_;    // Those that are open, from the record inwards.
  std::size_t ignored_ = 0;        // How many are open within the last of them.
  std::uint64_t steps_ = 0;
};

}  // namespace
}  // namespace filters

Result<Filter> Filter::parse(std::string_view text) try {
  if (text.size() <= limits::filter_bytes) return Filter{filters::read_expression(text)};
  return Error{ErrorCode::too_big, "the filter has " + std::to_string(text.size()) +
                                       " bytes; the limit is " +
                                       std::to_string(limits::filter_bytes)};
} catch (const filters::Mistake& mistake) {
  return Error{ErrorCode::invalid, "the filter is not valid: " + mistake.cause};
}

Filter::Filter(Condition root) : root_(std::move(root)) { prepare(root_); }

void Filter::prepare(Condition& condition) {
  if (condition.kind == Condition::Kind::field) condition.slot = fields_++;
  if (condition.kind == Condition::Kind::any || condition.kind == Condition::Kind::none) {
    std::vector<Condition>& parts = condition.parts;
    const auto others = std::stable_partition(parts.begin(), parts.end(), filters::is_value);
    std::ranges::sort(parts.begin(), others, {}, filters::order_of);
    condition.values = others - parts.begin();
  }
  for (Condition& part : condition.parts) prepare(part);
}

Judgement Filter::judge(std::string_view key, std::string_view body,
                        std::span<const Attribute> attributes) const {
  filters::Matcher matcher{root_, fields_};
  if (!key.empty() && matcher.enter("key")) matcher.see({filters::Value::Type::text, key});
  if (matcher.enter("body")) matcher.see_json(body);
  if (!attributes.empty() && matcher.enter("attributes")) {
    matcher.start_object(attributes.size());
    for (const Attribute& attribute : attributes) matcher.see_attribute(attribute);
    matcher.end_object();
  }
  return matcher.judgement();
}

}  // namespace muster::runtime
