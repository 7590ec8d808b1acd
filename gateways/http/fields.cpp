#include "gateways/http/fields.hpp"

#include <algorithm>

#include "gateways/web/limits.hpp"
#include "gateways/web/message.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/text.hpp"

namespace muster::http {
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

/// Some commands would take a word that is no number for a keyword.
std::string number_of(std::string_view name, const Datum& datum) {
  if (!runtime::parse_number(
          std::string_view{datum.raw}.substr(datum.raw.starts_with('-') ? 1 : 0))) {
    throw bad_field(name, "must be a whole number, not " + runtime::printable(datum.raw, 80));
  }
  return datum.raw;
}

/// Nor may an id be a keyword: CANCEL QUEUE means far more than two jobs.
std::string id_of(std::string_view name, const Datum& datum) {
  std::string id = text_of(name, datum);
  if (auto job = runtime::parse_job_ref(id); !job) {
    throw Problem{400, std::string{runtime::name(job.error().code)}, job.error().message};
  }
  return id;
}

std::string timeout_of(std::string_view name, const Datum& datum) {
  const auto millis = runtime::parse_number(datum.raw);
  if (!millis || *millis > std::uint64_t{limits::long_poll.count()}) {
    throw bad_field(name, "must be a number of milliseconds, up to " +
                              std::to_string(limits::long_poll.count()));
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

/// Fills in one form from one object.
class Clerk {
 public:
  Clerk(const Form& form, Members fields, std::string_view trace, Words& words)
      : form_(form), fields_(std::move(fields)), trace_(trace), words_(words) {}

  void fill() {
    check_names();
    // A payload may be null. To wait for no time is not to wait.
    std::erase_if(fields_, [this](const auto& given) {
      const Field* field = declared(given.first);
      if (field != nullptr && field->keyword == "TIMEOUT" && given.second.raw == "0") return true;
      return given.second.type == Type::null && (field == nullptr || field->kind != Kind::payload);
    });
    if (const Datum* encoding = given("encoding")) encoding_ = text_of("encoding", *encoding);
    for (const Field& field : form_) fill(field);
  }

 private:
  using Kind = Field::Kind;

  [[nodiscard]] bool takes(Kind kind) const {
    return std::ranges::find(form_, kind, &Field::kind) != form_.end();
  }

  [[nodiscard]] const Field* declared(std::string_view name) const {
    const auto found = std::ranges::find(form_, name, &Field::name);
    return name.empty() || found == form_.end() ? nullptr : &*found;
  }

  [[nodiscard]] const Datum* given(std::string_view name) const {
    for (const auto& [key, datum] : fields_) {
      if (key == name) return &datum;
    }
    return nullptr;
  }

  void check_names() const {
    for (const auto& [name, datum] : fields_) {
      const Field* field = declared(name);
      if (given(name) != &datum && (field == nullptr || !field->repeated)) {
        throw bad_field(name, "is given twice");
      }
      if (field != nullptr || takes(Kind::settings)) continue;
      if (name == "encoding" && takes(Kind::payload)) continue;
      std::string known;
      for (const Field& other : form_) {
        if (!other.name.empty()) known += (known.empty() ? "; the fields are " : ", ") + other.name;
      }
      throw bad_field(name, "is unknown" + known);
    }
  }

  void fill(const Field& field) {
    const bool displaced = !field.unless.empty() && given(field.unless) != nullptr;
    if (field.kind == Kind::word) {
      if (!displaced) words_.push_back(field.keyword);
    } else if (field.kind == Kind::settings) {
      fill_settings();
    } else if (given(field.name) != nullptr) {
      if (displaced) throw bad_field(field.name, "cannot be combined with " + field.unless);
      fill_given(field);
    } else if (field.required) {
      throw bad_field(field.name, "is missing");
    } else if (!field.fallback.empty() && !displaced) {
      words_.push_back(field.fallback);
    } else if (field.name == "traceparent" && !trace_.empty()) {
      words_.insert(words_.end(), {field.keyword, std::string{trace_}});
    }
  }

  void fill_settings() {
    const std::size_t before = words_.size();
    for (const auto& [name, datum] : fields_) {
      const Field* field = declared(name);
      if (field != nullptr && field->kind != Kind::settings) continue;
      words_.insert(words_.end(), {name, scalar_of(name, datum)});
    }
    if (words_.size() == before) throw Problem{400, "ERR", "the request names no setting"};
  }

  void fill_given(const Field& field) {
    for (const auto& [name, datum] : fields_) {
      if (name != field.name) continue;
      if (!field.repeated || datum.type != Type::array) {
        add(field, name, datum);
        continue;
      }
      const std::vector<Datum> items = items_of(datum);
      // An empty list of statuses must not come to mean the default ones.
      if (items.empty() && field.kind != Kind::object) throw bad_field(name, "must not be empty");
      for (const Datum& item : items) add(field, name, item);
    }
  }

  void add(const Field& field, std::string_view name, const Datum& datum) {
    if (field.kind == Kind::flag && datum.raw != "true") {
      if (datum.raw != "false") throw bad_field(name, "must be true or false");
      return;
    }
    if (!field.keyword.empty()) words_.push_back(field.keyword);
    switch (field.kind) {
      case Kind::text: return words_.push_back(text_of(name, datum));
      case Kind::id: return words_.push_back(id_of(name, datum));
      case Kind::number: return words_.push_back(number_of(name, datum));
      case Kind::duration: return words_.push_back(scalar_of(name, datum));
      case Kind::timeout: return words_.push_back(timeout_of(name, datum));
      case Kind::resources: return words_.push_back(resources_of(name, datum));
      case Kind::payload: return words_.push_back(payload_of(name, datum, encoding_));
      case Kind::tuple: return add_tuple(field, datum);
      case Kind::object:
        expect_type(name, datum, {Type::object}, "a list of objects");
        return Clerk{field.parts, members_of(datum), trace_, words_}.fill();
      case Kind::word:
      case Kind::flag:
      case Kind::settings: return;
    }
  }

  void add_tuple(const Field& field, const Datum& datum) {
    const auto items = datum.type == Type::array ? items_of(datum) : std::vector<Datum>{};
    if (items.size() != field.parts.size()) {
      throw bad_field(field.name, "must be a list of " + std::to_string(field.parts.size()));
    }
    for (std::size_t i = 0; i < items.size(); ++i) add(field.parts[i], field.name, items[i]);
  }

  const Form& form_;
  Members fields_;
  std::string_view trace_;
  Words& words_;
  std::string encoding_;
};

}  // namespace

Words fill_in(const Form& form, Members fields, std::string_view trace) {
  Words words;
  Clerk{form, std::move(fields), trace, words}.fill();
  return words;
}

}  // namespace muster::http
