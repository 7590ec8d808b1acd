#include "gateways/http/openapi.hpp"

#include <algorithm>
#include <cctype>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "gateways/http/routes.hpp"
#include "gateways/http/specimens.hpp"
#include "gateways/resp/table.hpp"
#include "gateways/web/limits.hpp"

namespace muster::http {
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

Schema form_schema(const Form& form);

Schema value_schema(const Field& field) {
  using enum Field::Kind;
  switch (field.kind) {
    case flag: return schema_with("type", "boolean");
    case number: return schema_with("type", "integer");
    case duration: return schema_named("Duration");
    case resources: return schema_named("Resources");
    case payload: return schema_named("Payload");
    case object: return form_schema(field.parts);
    case timeout: {
      Schema schema = schema_with("type", "integer");
      schema["maximum"] = limits::long_poll.count();
      return schema;
    }
    case tuple: {
      Schema schema = array_of(value_schema(field.parts.front()));
      schema["minItems"] = schema["maxItems"] = field.parts.size();
      return schema;
    }
    case word:
    case text:
    case id:
    case settings: break;
  }
  return schema_with("type", "string");
}

Schema field_schema(const Field& field) {
  return field.repeated ? array_of(value_schema(field)) : value_schema(field);
}

Schema form_schema(const Form& form) {
  Schema schema = schema_with("type", "object");
  schema["additionalProperties"] = false;
  for (const Field& field : form) {
    if (field.kind == Field::Kind::settings) {
      schema["additionalProperties"] = schema_with("type", Schema::array({"string", "integer"}));
      continue;
    }
    schema["properties"][field.name] = field_schema(field);
    if (field.kind == Field::Kind::payload) {
      schema["properties"]["encoding"] = schema_named("Encoding");
    }
    if (field.required) schema["required"].push_back(field.name);
  }
  return schema;
}

/// The schema of what one field has been seen to hold.
Schema schema_of(const std::vector<const Schema*>& values) {
  std::set<std::string> types;
  std::vector<const Schema*> items;
  std::map<std::string, std::vector<const Schema*>> members;
  std::size_t objects = 0;
  for (const Schema* value : values) {
    types.insert(value->is_number_integer() ? "integer" : value->type_name());
    if (!value->is_structured()) continue;
    objects += value->is_object() ? 1 : 0;
    for (auto each = value->begin(); each != value->end(); ++each)
      (value->is_object() ? members[each.key()] : items).push_back(&*each);
  }
  Schema schema = schema_with("type", types.size() == 1 ? Schema(*types.begin()) : Schema(types));
  if (!items.empty()) schema["items"] = schema_of(items);
  for (const auto& [name, seen] : members) {
    schema["properties"][name] = is_payload(name)             ? schema_named("Payload")
                                 : name.ends_with("encoding") ? schema_named("Encoding")
                                                              : schema_of(seen);
    if (seen.size() == objects) schema["required"].push_back(name);
  }
  return schema;
}

Schema reply_schema(const Route& route) {
  Schema bodies = Schema::array();
  for (const std::string& body : specimens_of(route))
    bodies.push_back(Schema::parse(body.data(), body.data() + body.size()));
  std::vector<const Schema*> values;
  for (const Schema& body : bodies) values.push_back(&body);
  return schema_of(values);
}

void describe_fields(const Route& route, Schema& operation) {
  Form in_body;
  for (const Field& field : route.form) {
    if (field.kind == Field::Kind::word) continue;
    const bool in_path = route.path.find('{' + field.name + '}') != std::string::npos;
    if (!in_path && route.has_body()) {
      in_body.push_back(field);
      continue;
    }
    Schema parameter = schema_with("name", field.name);
    parameter["in"] = in_path ? "path" : "query";
    parameter["required"] = field.required;
    parameter["schema"] = field_schema(field);
    operation["parameters"].push_back(std::move(parameter));
  }
  if (in_body.empty()) return;
  operation["requestBody"]["required"] = std::ranges::any_of(in_body, &Field::required);
  operation["requestBody"]["content"]["application/json"]["schema"] = form_schema(in_body);
}

Schema describe_route(const Route& route) {
  Schema operation = schema_with("operationId", route.name);
  operation["summary"] = resp::find_command(route.command())->summary;
  operation["tags"].push_back(route.segments.at(1));
  operation["x-command"] = route.command();
  describe_fields(route, operation);

  Schema& responses = operation["responses"];
  Schema& success = responses[route.manner == Manner::creates ? "201" : "200"];
  success["description"] = "The reply to " + route.command();
  success["content"][route.manner == Manner::streams ? "text/event-stream" : "application/json"]
         ["schema"] = reply_schema(route);
  if (route.manner == Manner::waits) responses["204"]["description"] = "The time ran out";
  responses["default"]["$ref"] = "#/components/responses/Problem";
  return operation;
}

}  // namespace

std::string describe_api() {
  Schema api = Schema::parse(api_outline.begin(), api_outline.end());
  for (const Route& route : routes()) {
    std::string method{route.method};
    for (char& letter : method) letter = static_cast<char>(std::tolower(letter));
    api["paths"][route.path][method] = describe_route(route);
  }
  return api.dump() + '\n';
}

}  // namespace muster::http
