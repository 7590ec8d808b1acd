#include "gateways/http/site.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <map>

#include "gateways/http/fields.hpp"
#include "gateways/http/files.hpp"
#include "gateways/http/metrics.hpp"
#include "gateways/http/openapi.hpp"
#include "gateways/http/routes.hpp"
#include "gateways/http/stream.hpp"
#include "runtime/model/text.hpp"

namespace muster::http {
namespace {

constexpr std::string_view plain_text = "text/plain; charset=utf-8";

/// Whether nobody can make this host lead elsewhere by changing a DNS record.
bool is_fixed_host(std::string_view authority) {
  const bool bracketed = authority.starts_with('[');
  const std::string host{bracketed ? authority.substr(1, authority.find(']') - 1)
                                   : authority.substr(0, authority.find(':'))};
  in6_addr address{};
  return runtime::equal_ignoring_case(host, "localhost") ||
         inet_pton(bracketed ? AF_INET6 : AF_INET, host.c_str(), &address) == 1;
}

std::string_view media_type(std::string_view path) {
  constexpr auto types = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".html", "text/html; charset=utf-8"},
      {".js", "text/javascript; charset=utf-8"},
      {".css", "text/css; charset=utf-8"},
      {".json", "application/json"},
      {".svg", "image/svg+xml"},
      {".png", "image/png"},
      {".ico", "image/x-icon"},
      {".woff2", "font/woff2"},
      {".txt", plain_text},
  });
  for (const auto& [ending, type] : types) {
    if (path.ends_with(ending)) return type;
  }
  return "application/octet-stream";
}

const Response* find_file(std::string_view path) {
  static const auto files = [] {
    std::map<std::string_view, Response> all;
    for (const File& file : embedded_files()) {
      all[file.path] = {
          .body = std::string{file.bytes},
          .type = media_type(file.path),
          .headers = {
              {"ETag", '"' + std::to_string(std::hash<std::string_view>{}(file.bytes)) + '"'},
              {"Content-Security-Policy",
               "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
               "form-action 'none'; frame-ancestors 'none'"}}};
    }
    return all;
  }();
  const auto found = files.find(path == "/" ? "/index.html" : path);
  return found == files.end() ? nullptr : &found->second;
}

Step check_readiness() {
  return {.commands = {{"INFO", "jobs"}}, .then = [](std::span<const Value> replies) -> Step {
            if (replies.front().kind != Value::Kind::error) {
              return {Response{.body = "ready\n", .type = plain_text}};
            }
            throw Problem{503, "UNAVAILABLE", problem_of(replies.front().bytes).detail};
          }};
}

/// What is served beside the routes.
std::optional<Step> find_page(const Request& request) {
  const std::string_view path = request.path();
  if (path == "/healthz") return Step{Response{.body = "ok\n", .type = plain_text}};
  if (path == "/readyz") return check_readiness();
  if (path == "/metrics") return gather_metrics();
  if (path == "/v1/openapi.json") {
    static const std::string document = describe_api();
    return Step{Response{.body = document}};
  }
  if (const Response* file = find_file(path)) {
    if (request.header("If-None-Match") != file->headers.front().second) return Step{*file};
    return Step{Response{.status = 304, .headers = file->headers}};
  }
  if (path == "/")
    throw Problem{404, "NOTFOUND", "this build has no dashboard; see /v1/openapi.json"};
  return std::nullopt;
}

/// The fields that the path gives, if it is this route's.
std::optional<Members> match_path(const Route& route, const std::vector<std::string>& segments) {
  const auto fits = [](const std::string& pattern, const std::string& segment) {
    return pattern.starts_with('{') || pattern == segment;
  };
  if (!std::ranges::equal(route.segments, segments, fits)) return std::nullopt;
  Members fields;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const std::string& pattern = route.segments[i];
    if (!pattern.starts_with('{')) continue;
    fields.emplace_back(pattern.substr(1, pattern.size() - 2), Datum{.raw = segments[i]});
  }
  return fields;
}

void add_given_fields(const Route& route, const Request& request, Members& fields) {
  const bool blank = request.body.find_first_not_of(" \t\r\n") == std::string::npos;
  for (auto& [name, text] : request.query()) {
    if (route.has_body()) throw bad_field(name, "belongs in the body, as JSON");
    fields.emplace_back(std::move(name), Datum{.raw = std::move(text)});
  }
  if (blank) return;
  if (!route.has_body()) {
    throw Problem{400, "ERR", request.method + " takes its fields in the query, and no body"};
  }
  const Datum body = read_json(request.body);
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

Response respond_with(const Route& route, const Value& reply) {
  if (reply.kind == Value::Kind::error) throw problem_of(reply.bytes);
  if (reply.kind == Value::Kind::null && route.manner == Manner::waits) return {.status = 204};
  if (reply.kind == Value::Kind::null && route.manner == Manner::finds) {
    const std::string& things = route.segments.at(1);
    if (things == "jobs") throw Problem{404, "NOJOB", "there is no such job"};
    throw Problem{
        404, "NOTFOUND",
        "there is no such " + (things == "leases" ? "step" : things.substr(0, things.size() - 1))};
  }
  return {route.manner == Manner::creates ? 201 : 200, render(route.shape, reply) + '\n'};
}

Step run_route(const Route& route, const Request& request, Members fields) {
  add_given_fields(route, request, fields);
  Words words = fill_in(route.form, std::move(fields), trace_of(request));
  if (route.manner == Manner::streams) {
    return open_stream(route.shape, std::move(words), request.header("Last-Event-ID"));
  }
  Step step{.then = [&route](std::span<const Value> replies) {
    return Step{respond_with(route, replies.front())};
  }};
  step.commands.push_back(std::move(words));
  return step;
}

Step refuse_method(const std::string& allowed) {
  Response response = respond({405, "ERR", "this path takes only " + allowed});
  response.headers.emplace_back("Allow", allowed);
  return {std::move(response)};
}

}  // namespace

void check_provenance(const Request& request, bool has_tokens) {
  const std::string host{request.header("Host")};
  if (!has_tokens && !host.empty() && !is_fixed_host(host)) {
    throw Problem{403, "NOPERM",
                  "without tokens, the node answers only to localhost or an IP address, not to '" +
                      runtime::printable(host, 80) + "'"};
  }
  const std::string_view origin = request.header("Origin");
  if (!origin.empty() && !runtime::equal_ignoring_case(origin, "http://" + host) &&
      !runtime::equal_ignoring_case(origin, "https://" + host)) {
    throw Problem{403, "NOPERM",
                  "a page from '" + runtime::printable(origin, 80) + "' may not use this node"};
  }
}

bool is_public(const Request& request) {
  const std::string_view path = request.path();
  const std::string_view length = request.header("Content-Length");
  return (path == "/v1/openapi.json" || (!path.starts_with("/v1/") && path != "/metrics")) &&
         (length.empty() || length == "0") && request.header("Transfer-Encoding").empty();
}

Step first_step(const Request& request) {
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view{request.method};
  if (auto page = find_page(request))
    return method == "GET" ? std::move(*page) : refuse_method("GET");

  const std::vector<std::string> segments = request.segments();
  std::string allowed;
  for (const Route& route : routes()) {
    auto fields = match_path(route, segments);
    if (!fields) continue;
    if (route.method == method) return run_route(route, request, std::move(*fields));
    allowed.append(allowed.empty() ? "" : ", ").append(route.method);
  }
  if (!allowed.empty()) return refuse_method(allowed);
  throw Problem{404, "NOTFOUND", "there is no such route; /v1/openapi.json lists them"};
}

}  // namespace muster::http
