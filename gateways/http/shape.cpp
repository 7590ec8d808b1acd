#include "gateways/http/shape.hpp"

#include "gateways/http/form.hpp"
#include "gateways/web/message.hpp"
#include "protocol/json/json.hpp"

namespace muster::http {
namespace {

const Shape names_and_values{{"..."}};

class Renderer {
 public:
  void object(const Shape& shape, const Value& value) {
    json += '{';
    if (shape.size() == 1 && shape.front().name != "...") {
      member(shape.front(), value, {});
    } else {
      for (std::size_t i = 0; i < shape.size() && i < value.items.size(); ++i) {
        if (shape[i].name == "...") {
          pairs(value, i);
        } else {
          member(shape[i], value.items[i], i > 0 ? std::string_view{value.items[i - 1].bytes} : "");
        }
      }
    }
    json += '}';
  }

  std::string json;

 private:
  void member(const Part& part, const Value& value, std::string_view previous) {
    const std::string_view name = part.name;
    if (name == "#") return pairs(info_pairs(value.bytes), 0);
    if (name == "outcome" && previous == "succeeded") return payload("result", "encoding", value);
    if (is_payload(name)) return payload(name, "encoding", value);
    key(name == "outcome" ? "error" : name.substr(0, name.find('$')));
    if (part.is_list) {
      list(part.parts, value);
    } else if (name.ends_with('$')) {
      json += value.bytes;
    } else {
      plain(name == "cursor" && value.bytes == "0" ? Value{} : value);
    }
  }

  void pairs(const Value& value, std::size_t first) {
    for (std::size_t i = first; i + 1 < value.items.size(); i += 2) {
      const std::string& name = value.items[i].bytes;
      if (is_payload(name)) {
        payload(name, name == "body" ? "encoding" : name + "-encoding", value.items[i + 1]);
      } else {
        key(name);
        plain(value.items[i + 1]);
      }
    }
  }

  void list(const Shape& shape, const Value& value) {
    json += '[';
    for (const Value& item : value.items) {
      if (json.back() != '[') json += ',';
      if (item.kind == Value::Kind::list) {
        object(shape.empty() ? names_and_values : shape, item);
      } else {
        plain(item);
      }
    }
    json += ']';
  }

  void plain(const Value& value) {
    switch (value.kind) {
      case Value::Kind::null: json += "null"; break;
      case Value::Kind::text: json += json_text(value.bytes); break;
      case Value::Kind::number: json += value.bytes; break;
      case Value::Kind::list: list({}, value); break;
      case Value::Kind::error: {
        const Problem problem = problem_of(value.bytes);
        json += R"({"code":)" + json_text(problem.code) + R"(,"detail":)" +
                json_text(problem.detail) + '}';
      }
    }
  }

  void payload(std::string_view name, std::string_view encoding_name, const Value& value) {
    const Payload payload = encode_payload(value.bytes);
    key(name);
    json += payload.json;
    key(encoding_name);
    json += json_text(payload.encoding);
  }

  /// Keys are the commands' own words, and need no escapes.
  void key(std::string_view name) {
    json.append(json.back() == '{' ? "\"" : ",\"").append(name).append("\":");
  }
};

}  // namespace

Shape read_shape(std::string_view text) {
  Shape shape;
  for (const std::string_view term : split_terms(text)) {
    Part& part = shape.emplace_back();
    part.name = term.substr(0, term.find('['));
    part.is_list = term.ends_with(']');
    if (part.is_list) part.parts = read_shape(inside_brackets(term));
  }
  return shape;
}

std::string render(const Shape& shape, const Value& reply) {
  if (!shape.empty() && shape.front().name == "$") return reply.bytes;
  Renderer renderer;
  renderer.object(shape, reply);
  return std::move(renderer.json);
}

bool is_payload(std::string_view name) {
  return name == "body" || name == "result" || name == "value" || name == "payload";
}

}  // namespace muster::http
