#include "protocol/json/openapi.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "protocol/json/requests.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using Schema = nlohmann::json;

constexpr std::string_view api_outline = R"({
  "openapi": "3.1.0",
  "info": {"title": "Muster", "version": ")" MUSTER_VERSION R"("},
  "security": [{}, {"token": []}],
  "components": {
    "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
    "responses": {"Problem": {
      "description": "The request was refused",
      "content": {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}}},
    "schemas": {
      "Duration": {"type": ["string", "integer"], "description": "Such as 250ms, 30s, 5m, 2h or 7d; or seconds"},
      "Encoding": {"enum": ["json", "text", "base64"]},
      "Payload": {"description": "Bytes, as the encoding beside them says"},
      "Resources": {"type": ["string", "object"], "additionalProperties": {"type": "integer"}},
      "Problem": {"type": "object", "required": ["title", "status", "code", "detail"], "properties": {
        "title": {"type": "string"}, "status": {"type": "integer"},
        "code": {"type": "string"}, "detail": {"type": "string"}}}}}})";

Schema schema_with(const char* key, Schema value) {
  Schema schema;
  schema[key] = std::move(value);
  return schema;
}

Schema schema_named(const std::string& name) {
  return schema_with("$ref", "#/components/schemas/" + name);
}

Schema array_of(Schema item) {
  Schema schema = schema_with("type", "array");
  schema["items"] = std::move(item);
  return schema;
}

Schema object_schema(const std::vector<const Parameter*>& parameters);

std::vector<const Parameter*> json_parameters(const Parameters& parameters) {
  std::vector<const Parameter*> chosen;
  for (const Parameter& parameter : parameters.list) {
    if (parameter.in_json) chosen.push_back(&parameter);
  }
  return chosen;
}

Schema two_of(Schema item) {
  Schema schema = array_of(std::move(item));
  schema["minItems"] = schema["maxItems"] = 2;
  return schema;
}

Schema value_schema(const Parameter& parameter) {
  switch (parameter.codec->kind) {
    case Kind::flag: return schema_with("type", "boolean");
    case Kind::number: return schema_with("type", "integer");
    case Kind::duration: return schema_named("Duration");
    case Kind::resources: return schema_named("Resources");
    case Kind::payload: return schema_named("Payload");
    case Kind::two_numbers: return two_of(schema_with("type", "integer"));
    case Kind::two_durations: return two_of(schema_named("Duration"));
    case Kind::timeout: {
      Schema schema = schema_with("type", "integer");
      schema["maximum"] = longest_poll.count();
      return schema;
    }
    case Kind::object: {
      Parameters item{Dialect::json};
      parameter.codec->bind_item(parameter.member, Codec::appended, item);
      return object_schema(json_parameters(item));
    }
    case Kind::text:
    case Kind::settings: break;
  }
  return schema_with("type", "string");
}

Schema parameter_schema(const Parameter& parameter) {
  return parameter.repeated ? array_of(value_schema(parameter)) : value_schema(parameter);
}

Schema object_schema(const std::vector<const Parameter*>& parameters) {
  Schema schema = schema_with("type", "object");
  schema["additionalProperties"] = false;
  for (const Parameter* parameter : parameters) {
    const Kind kind = parameter->codec->kind;
    if (kind == Kind::settings) {
      schema["additionalProperties"] = schema_with("type", Schema::array({"string", "integer"}));
      continue;
    }
    schema["properties"][parameter->json_name()] = parameter_schema(*parameter);
    if (kind == Kind::payload) {
      for (const std::string_view field : {std::string_view{"encoding"}, parameter->encoding})
        schema["properties"][std::string{field}] = schema_named("Encoding");
    }
    if (parameter->required) schema["required"].push_back(parameter->json_name());
  }
  return schema;
}

class ReplySchema final : public ReplyVisitor {
 public:
  explicit ReplySchema(Schema& schema)
      : ReplyVisitor(Purpose::describes, Dialect::json), open_{&schema} {
    schema["type"] = "object";
  }

  bool refusal(std::optional<runtime::Error>& /*error*/) override {
    field("code", "");
    field("detail", "");
    return false;
  }

  std::size_t open_list(std::string_view name, std::size_t /*size*/) override {
    empty_list(name);
    open_.push_back(&(*open_.back())["properties"][std::string{name}]["items"]);
    return 1;
  }
  void close_list() override { open_.pop_back(); }
  void empty_list(std::string_view name) override {
    add(name, schema_with("type", "array"), std::exchange(list_is_optional_, false));
  }

 private:
  void add(std::string_view name, Schema schema, bool sometimes) {
    Schema& object = *open_.back();
    if (name.empty()) {
      // It is an object too if it may be a refusal.
      object["type"] =
          object.is_null() ? schema["type"] : Schema::array({schema["type"], "object"});
      return;
    }
    object["type"] = "object";
    object["properties"][std::string{name}] = std::move(schema);
    if (sometimes) return;
    Schema& required = object["required"];
    required.push_back(name);
    std::sort(required.begin(), required.end());
  }

  bool visit(std::string_view name, Leaf& leaf) override {
    using Type = Leaf::Type;
    if (leaf.type == Type::payload) {
      add(name, schema_named("Payload"), leaf.sometimes);
      add(leaf.encoding, schema_named("Encoding"), leaf.sometimes || leaf.nullable);
      return false;
    }
    const std::string type = leaf.type == Type::number    ? "integer"
                             : leaf.type == Type::decimal ? "number"
                             : leaf.type == Type::boolean ? "boolean"
                                                          : "string";
    const std::string null = "null";
    add(name,
        schema_with("type", leaf.nullable
                                ? Schema::array({std::min(type, null), std::max(type, null)})
                                : Schema(type)),
        leaf.sometimes);
    return false;
  }

  std::vector<Schema*> open_;
};

void describe_request(const AnySpec& spec, Schema& operation) {
  const auto blank = spec.invoke();
  Parameters parameters{Dialect::json};
  blank->bind(parameters);
  std::vector<const Parameter*> in_body;
  for (const Parameter* parameter : json_parameters(parameters)) {
    const std::string name = parameter->json_name();
    const bool in_path = spec.route.path().find('{' + name + '}') != std::string::npos;
    if (!in_path && spec.route.has_body()) {
      in_body.push_back(parameter);
      continue;
    }
    Schema& described = operation["parameters"].emplace_back(schema_with("name", name));
    described["in"] = in_path ? "path" : "query";
    described["required"] = parameter->required;
    described["schema"] = parameter_schema(*parameter);
  }
  if (in_body.empty()) return;
  operation["requestBody"]["required"] = std::ranges::any_of(in_body, &Parameter::required);
  operation["requestBody"]["content"]["application/json"]["schema"] = object_schema(in_body);
}

Schema describe_operation(const CommandInfo& command, const AnySpec& spec) {
  const Route& route = spec.route;
  Schema operation = schema_with("operationId", route.name);
  operation["summary"] = command.summary;
  operation["tags"].push_back(route.path().substr(1, route.path().find('/', 1) - 1));
  operation["x-command"] = command.name;
  describe_request(spec, operation);

  Schema& responses = operation["responses"];
  Schema& success = responses[route.creates ? "201" : "200"];
  success["description"] = "The reply to " + std::string{command.name};
  ReplySchema reply{
      success["content"][route.streams ? "text/event-stream" : "application/json"]["schema"]};
  spec.describe_reply(reply);
  if (spec.may_be_absent && spec.absence.of.empty())
    responses["204"]["description"] = "The time ran out";
  responses["default"]["$ref"] = "#/components/responses/Problem";
  return operation;
}

}  // namespace

std::string describe_api() {
  Schema api = Schema::parse(api_outline.begin(), api_outline.end());
  for (const CommandInfo& command : commands()) {
    for (const AnySpec* spec : command.specs) {
      if (spec->route.request.empty()) continue;
      api["paths"]["/v1" + std::string{spec->route.path()}][lower_case(spec->route.method())] =
          describe_operation(command, *spec);
    }
  }
  return api.dump() + '\n';
}

}  // namespace muster::protocol
