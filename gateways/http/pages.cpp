#include "gateways/http/pages.hpp"

#include <array>
#include <map>

#include "gateways/http/files.hpp"
#include "protocol/json/openapi.hpp"

namespace muster::http {
namespace {

using web::Response;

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

}  // namespace

std::optional<Response> find_page(const web::Request& request) {
  const std::string_view path = request.path();
  if (path == "/healthz") return Response{.body = "ok\n", .type = plain_text};
  if (path == "/v1/openapi.json") {
    static const std::string document = protocol::describe_api();
    return Response{.body = document};
  }
  if (const Response* file = find_file(path)) {
    if (request.header("If-None-Match") != file->headers.front().second) return *file;
    return Response{.status = 304, .headers = file->headers};
  }
  if (path == "/")
    throw web::Problem{404, "NOTFOUND", "this build has no dashboard; see /v1/openapi.json"};
  return std::nullopt;
}

}  // namespace muster::http
