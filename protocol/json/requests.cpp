#include "protocol/json/requests.hpp"

#include <algorithm>
#include <optional>

#include "runtime/model/limits.hpp"

namespace muster::protocol {
namespace {

using Type = Datum::Type;

void expect_type(std::string_view name, const Datum& datum, std::initializer_list<Type> types,
                 std::string_view expected) {
  if (std::ranges::find(types, datum.type) != types.end()) return;
  throw bad_field(
      name, "must be " + std::string{expected} + ", not " + runtime::printable(datum.raw, 80));
}

std::string text_of(std::string_view name, const Datum& datum) {
  expect_type(name, datum, {Type::string, Type::untyped}, "a string");
  return datum.text();
}

std::string scalar_of(std::string_view name, const Datum& datum) {
  expect_type(name, datum, {Type::string, Type::number, Type::untyped}, "a string or a number");
  return datum.text();
}

std::string number_of(std::string_view name, const Datum& datum) {
  if (!runtime::parse_number(
          std::string_view{datum.raw}.substr(datum.raw.starts_with('-') ? 1 : 0))) {
    throw bad_field(name, "must be a whole number, not " + runtime::printable(datum.raw, 80));
  }
  return datum.raw;
}

std::string timeout_of(std::string_view name, const Datum& datum) {
  const auto millis = runtime::parse_number(datum.raw);
  if (!millis || *millis > std::uint64_t{longest_poll.count()}) {
    throw bad_field(
        name, "must be a number of milliseconds, up to " + std::to_string(longest_poll.count()));
  }
  return std::to_string(std::max<std::uint64_t>(*millis, 1));  // To a command, 0 is for ever.
}

std::string resources_of(std::string_view name, const Datum& datum) {
  if (datum.type != Type::object) return text_of(name, datum);
  std::string text;
  for (const auto& [resource, amount] : members_of(datum)) {
    if (resource.find_first_of(",=") != std::string::npos) {
      throw bad_field(name, "must have no comma or equals sign in a name");
    }
    text += (text.empty() ? "" : ",") + resource + '=' + number_of(name, amount);
  }
  return text;
}

std::string payload_of(std::string_view name, const Datum& datum, std::string_view encoding) {
  if (encoding == "json" || (encoding.empty() && datum.type != Type::string)) return datum.raw;
  if (encoding.empty() || encoding == "text") return text_of(name, datum);
  if (encoding != "base64") throw bad_field("encoding", "must be json, text or base64");
  if (auto bytes = decode_base64(text_of(name, datum))) return std::move(*bytes);
  throw bad_field(name, "is not base64, with its padding");
}

/// Reads one object. A field of the wrong form is thrown at once. A wrong value is only noted, so
/// that the former are named first.
class ObjectReader {
 public:
  ObjectReader(const Parameters& parameters, Members fields, std::string_view trace,
               std::optional<runtime::Error>& wrong_value)
      : fields_(std::move(fields)), trace_(trace), wrong_value_(wrong_value) {
    for (const Parameter& parameter : parameters.list) {
      if (parameter.in_json) declared_.emplace_back(parameter.json_name(), &parameter);
    }
  }

  void read() {
    check_names();
    // A payload may be null. To wait for no time is not to wait.
    std::erase_if(fields_, [this](const auto& field) {
      const Parameter* parameter = declared(field.first);
      const Kind kind = parameter != nullptr ? parameter->codec->kind : Kind::settings;
      if (kind == Kind::timeout && !parameter->keyword.empty() && field.second.raw == "0")
        return true;
      return field.second.type == Type::null && kind != Kind::payload;
    });
    if (const Datum* encoding = given("encoding")) encoding_ = text_of("encoding", *encoding);
    for (const auto& [name, parameter] : declared_) read(name, *parameter);
  }

 private:
  [[nodiscard]] bool takes(Kind kind) const {
    return std::ranges::any_of(
        declared_, [kind](const auto& each) { return each.second->codec->kind == kind; });
  }

  [[nodiscard]] bool is_encoding(std::string_view name) const {
    return std::ranges::any_of(declared_, [name](const auto& each) {
      return each.second->codec->kind == Kind::payload &&
             (name == "encoding" || name == each.second->encoding);
    });
  }

  /// `encoding` also goes for a payload whose own field is left out.
  [[nodiscard]] std::string encoding_of(const Parameter& payload) const {
    const Datum* own = given(payload.encoding);
    return own != nullptr ? text_of(payload.encoding, *own) : encoding_;
  }

  [[nodiscard]] const Parameter* declared(std::string_view name) const {
    for (const auto& [key, parameter] : declared_) {
      if (key == name) return parameter;
    }
    return nullptr;
  }

  [[nodiscard]] const Datum* given(std::string_view name) const {
    for (const auto& [key, datum] : fields_) {
      if (key == name) return &datum;
    }
    return nullptr;
  }

  void check_names() const {
    for (const auto& [name, datum] : fields_) {
      const Parameter* parameter = declared(name);
      if (given(name) != &datum && (parameter == nullptr || !parameter->repeated))
        throw bad_field(name, "is given twice");
      if (parameter != nullptr || takes(Kind::settings)) continue;
      if (is_encoding(name)) continue;
      std::string known;
      for (const auto& other : declared_)
        known += (known.empty() ? "; the fields are " : ", ") + other.first;
      throw bad_field(name, "is unknown" + known);
    }
  }

  void read(const std::string& name, const Parameter& parameter) {
    if (parameter.codec->kind == Kind::settings) {
      read_settings(parameter);
    } else if (given(name) != nullptr) {
      if (!parameter.rival.empty() && given(parameter.rival) != nullptr)
        throw bad_field(name, "cannot be combined with " + std::string{parameter.rival});
      read_given(name, parameter);
    } else if (parameter.required) {
      throw bad_field(name, "is missing");
    } else if (name == "traceparent" && !trace_.empty()) {
      store(parameter, {trace_});
    }
  }

  void read_settings(const Parameter& settings) {
    bool has_some = false;
    for (const auto& [name, datum] : fields_) {
      if (const Parameter* other = declared(name); other != nullptr && other != &settings) continue;
      store(settings, {name, scalar_of(name, datum)});
      has_some = true;
    }
    if (!has_some) throw BadRequest{"the request names no setting"};
  }

  void read_given(const std::string& wanted, const Parameter& parameter) {
    for (const auto& [name, datum] : fields_) {
      if (name != wanted) continue;
      if (!parameter.repeated || datum.type != Type::array) {
        read_value(name, parameter, datum);
        continue;
      }
      const std::vector<Datum> items = items_of(datum);
      // An empty list of statuses must not come to mean the default ones.
      if (items.empty() && parameter.codec->kind != Kind::object)
        throw bad_field(name, "must not be empty");
      read_items(name, parameter, items);
    }
  }

  /// A mistake in one of several objects says which.
  void read_items(const std::string& name, const Parameter& parameter,
                  const std::vector<Datum>& items) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      const auto locate = [&](std::string& message) {
        if (parameter.codec->kind == Kind::object && items.size() > 1)
          message.insert(0, "item " + std::to_string(i + 1) + " of '" + name + "': ");
      };
      const bool was_right = !wrong_value_;
      try {
        read_value(name, parameter, items[i]);
      } catch (BadRequest& bad) {
        locate(bad.message);
        throw;
      }
      if (was_right && wrong_value_) locate(wrong_value_->message);
    }
  }

  void read_value(std::string_view name, const Parameter& parameter, const Datum& datum) {
    switch (parameter.codec->kind) {
      case Kind::flag:
        if (datum.raw == "true") return store(parameter, {});
        if (datum.raw != "false") throw bad_field(name, "must be true or false");
        return;
      case Kind::text: return store(parameter, {text_of(name, datum)});
      case Kind::number: return store(parameter, {number_of(name, datum)});
      case Kind::duration: return store(parameter, {scalar_of(name, datum)});
      case Kind::timeout: return store(parameter, {timeout_of(name, datum)});
      case Kind::resources: return store(parameter, {resources_of(name, datum)});
      case Kind::payload:
        return store(parameter, {payload_of(name, datum, encoding_of(parameter))});
      case Kind::two_numbers: return read_two(name, parameter, datum, number_of);
      case Kind::two_durations: return read_two(name, parameter, datum, scalar_of);
      case Kind::object: {
        expect_type(name, datum, {Type::object}, "a list of objects");
        Parameters item{Dialect::json};
        parameter.codec->bind_item(parameter.member, Codec::appended, item);
        return ObjectReader{item, members_of(datum), trace_, wrong_value_}.read();
      }
      case Kind::settings: return;
    }
  }

  void read_two(std::string_view name, const Parameter& parameter, const Datum& datum,
                std::string (*word_of)(std::string_view, const Datum&)) {
    const auto items = datum.type == Type::array ? items_of(datum) : std::vector<Datum>{};
    if (items.size() != 2) throw bad_field(name, "must be a list of 2");
    store(parameter, {word_of(name, items[0]), word_of(name, items[1])});
  }

  /// A value means in JSON what it means in RESP, since its type reads both.
  void store(const Parameter& parameter, std::initializer_list<std::string_view> values) {
    words_.clear();
    for (const std::string_view value : values) {
      if (value.size() > runtime::limits::body_bytes) {
        throw BadRequest{"an argument has " + std::to_string(value.size()) +
                             " bytes; the limit is " + std::to_string(runtime::limits::body_bytes),
                         runtime::ErrorCode::too_big};
      }
      words_.extend_word(value);
      words_.end_word();
    }
    Arguments in{words_, 0};
    parameter.read(in);
    in.refuse_unknown(parameter.what == floating_cursor ? floating_cursor : "option");
    if (!wrong_value_) wrong_value_ = std::move(in.error());
  }

  std::vector<std::pair<std::string, const Parameter*>> declared_;
  Members fields_;
  std::string_view trace_;
  std::optional<runtime::Error>& wrong_value_;
  std::string encoding_;
  PackedWords words_;
};

}  // namespace

void read_fields(const Parameters& parameters, Members fields, std::string_view trace) {
  std::optional<runtime::Error> wrong_value;
  ObjectReader{parameters, std::move(fields), trace, wrong_value}.read();
  if (wrong_value)
    throw BadRequest{runtime::printable(wrong_value->message, 1024), wrong_value->code, true};
}

BadRequest bad_field(std::string_view name, std::string_view complaint) {
  return {("the field '" + runtime::printable(name, 80) + "' ").append(complaint)};
}

}  // namespace muster::protocol
