#include "gateways/http/routing.hpp"

#include <algorithm>
#include <optional>

#include "protocol/json/requests.hpp"
#include "protocol/table.hpp"

namespace muster::http {
namespace {

using protocol::Datum;
using protocol::Members;
using web::Problem;
using web::Request;

struct Endpoint {
  const protocol::AnySpec* spec;
  std::vector<std::string> segments;  ///< One that is `{name}` gives that field.
};

/// Of two that match a request, the first counts.
const std::vector<Endpoint>& endpoints() {
  static const auto all = [] {
    std::vector<Endpoint> found;
    for (const protocol::CommandInfo& command : protocol::commands()) {
      for (const protocol::AnySpec* spec : command.specs) {
        if (spec->route.request.empty()) continue;
        found.push_back(
            {spec, Request{.target = "/v1" + std::string{spec->route.path()}}.segments()});
      }
    }
    return found;
  }();
  return all;
}

/// The fields that the path gives, if it is this endpoint's.
std::optional<Members> match_path(const Endpoint& endpoint,
                                  const std::vector<std::string>& segments) {
  const auto fits = [](const std::string& pattern, const std::string& segment) {
    return pattern.starts_with('{') || pattern == segment;
  };
  if (!std::ranges::equal(endpoint.segments, segments, fits)) return std::nullopt;
  Members fields;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const std::string& pattern = endpoint.segments[i];
    if (!pattern.starts_with('{')) continue;
    fields.emplace_back(pattern.substr(1, pattern.size() - 2), Datum{.raw = segments[i]});
  }
  return fields;
}

void add_given_fields(const protocol::Route& route, const Request& request, Members& fields) {
  const bool blank = request.body.find_first_not_of(" \t\r\n") == std::string::npos;
  for (auto& [name, text] : request.query()) {
    if (route.has_body()) throw protocol::bad_field(name, "belongs in the body, as JSON");
    fields.emplace_back(std::move(name), Datum{.raw = std::move(text)});
  }
  if (blank) return;
  if (!route.has_body()) {
    throw Problem{400, "ERR", request.method + " takes its fields in the query, and no body"};
  }
  const Datum body = protocol::read_json(request.body);
  if (body.type != Datum::Type::object) {
    throw Problem{400, "ERR", "the request's body must be a JSON object"};
  }
  for (auto& member : members_of(body)) fields.push_back(std::move(member));
}

/// Empty if the header is malformed, which the W3C says to ignore.
std::string_view trace_of(const Request& request) {
  constexpr std::string_view pattern = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const std::string_view trace = request.header("traceparent");
  const auto fits = [](char wanted, char byte) {
    return wanted == '-' ? byte == '-'
                         : (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
  };
  const bool valid = std::ranges::equal(pattern, trace, fits) && !trace.starts_with("ff") &&
                     trace.find_first_not_of('0', 3) < 35 && trace.find_first_not_of('0', 36) < 52;
  return valid ? trace : std::string_view{};
}

protocol::ParsedRequest read_request(const protocol::AnySpec& spec, const Request& request,
                                     Members fields) try {
  add_given_fields(spec.route, request, fields);
  auto invocation = spec.invoke();
  protocol::Parameters parameters{protocol::Dialect::json};
  invocation->bind(parameters);
  read_fields(parameters, std::move(fields), trace_of(request));
  return {&spec, std::move(invocation)};
} catch (const protocol::BadRequest& bad) {
  // As in RESP, a wrong value is named only to a client that may use the operation.
  if (bad.is_well_formed) return {&spec, nullptr, runtime::Error{bad.code, bad.message}};
  throw web::problem_of(name(bad.code), bad.message);
}

}  // namespace

std::variant<protocol::ParsedRequest, web::Response> route(const Request& request) {
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view{request.method};
  const std::vector<std::string> segments = request.segments();
  std::string allowed;
  for (const Endpoint& endpoint : endpoints()) {
    auto fields = match_path(endpoint, segments);
    if (!fields) continue;
    const protocol::AnySpec& spec = *endpoint.spec;
    if (spec.route.method() == method) return read_request(spec, request, std::move(*fields));
    allowed.append(allowed.empty() ? "" : ", ").append(spec.route.method());
  }
  if (!allowed.empty()) return refuse_method(allowed);
  throw Problem{404, "NOTFOUND", "there is no such route; /v1/openapi.json lists them"};
}

web::Response refuse_method(const std::string& allowed) {
  web::Response response = respond(Problem{405, "ERR", "this path takes only " + allowed});
  response.headers.emplace_back("Allow", allowed);
  return response;
}

}  // namespace muster::http
