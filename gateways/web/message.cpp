#include "gateways/web/message.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "protocol/json/json.hpp"
#include "runtime/model/text.hpp"

namespace muster::web {
namespace {

struct StatusRow {
  int status;
  std::string_view reason;
  std::string_view codes;  ///< The protocol's errors that it stands for, each between spaces.
};

constexpr auto status_rows = std::to_array<StatusRow>({
    {200, "OK"},
    {201, "Created"},
    {204, "No Content"},
    {304, "Not Modified"},
    {400, "Bad Request"},
    {401, "Unauthorized", " NOAUTH "},
    {403, "Forbidden", " NOPERM "},
    {404, "Not Found", " NOJOB "},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {409, "Conflict", " STALE CANCELLED SUSPENDED CONFLICT TOOLATE PAUSED "},
    {410, "Gone", " OUTOFRANGE "},
    {413, "Content Too Large", " TOOBIG "},
    {429, "Too Many Requests", " MAXLEN "},
    {431, "Request Header Fields Too Large"},
    {503, "Service Unavailable", " UNAVAILABLE NOREPL LEAVING "},
    {504, "Gateway Timeout", " UNKNOWN "},
    {507, "Insufficient Storage", " NOSPACE "},
});

std::string_view reason_of(int status) {
  const auto* row = std::ranges::find(status_rows, status, &StatusRow::status);
  return row == status_rows.end() ? "" : row->reason;
}

/// Removes the text up to the first `separator`, and that too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

std::string unescape(std::string_view text, char plus) {
  std::string bytes;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      bytes += text[i] == '+' ? plus : text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2) {
      throw Problem{400, "ERR", "a % in the URL must be followed by two hex digits"};
    }
    bytes += static_cast<char>(byte);
    i += 2;
  }
  return bytes;
}

}  // namespace

std::string_view Request::header(std::string_view name) const {
  for (const auto& [given, value] : headers) {
    if (runtime::equal_ignoring_case(given, name)) return value;
  }
  return {};
}

std::string_view Request::path() const {
  return std::string_view{target}.substr(0, target.find('?'));
}

std::vector<std::string> Request::segments() const {
  std::string_view rest = path();
  if (!take_until(rest, '/').empty()) throw Problem{400, "ERR", "the path must start with a slash"};
  std::vector<std::string> parts;
  while (!rest.empty()) parts.push_back(unescape(take_until(rest, '/'), '+'));
  return parts;
}

Pairs Request::query() const {
  std::string_view rest = target;
  take_until(rest, '?');
  return parse_pairs(rest);
}

Pairs parse_pairs(std::string_view rest) {
  Pairs pairs;
  while (!rest.empty()) {
    std::string_view value = take_until(rest, '&');
    if (value.empty()) continue;
    const std::string_view name = take_until(value, '=');
    pairs.emplace_back(unescape(name, ' '), unescape(value, ' '));
  }
  return pairs;
}

Problem problem_of(std::string_view code, std::string_view message) {
  Problem problem{.code = std::string{code}, .detail = runtime::printable(message, 1024)};
  for (const StatusRow& row : status_rows) {
    if (row.codes.find(' ' + problem.code + ' ') != std::string_view::npos) {
      problem.status = row.status;
    }
  }
  return problem;
}

Response respond(const Problem& problem) {
  using protocol::json_text;
  Response response{problem.status,
                    R"({"title":)" + json_text(reason_of(problem.status)) + R"(,"status":)" +
                        std::to_string(problem.status) + R"(,"code":)" + json_text(problem.code) +
                        R"(,"detail":)" + json_text(problem.detail) + "}\n",
                    "application/problem+json"};
  if (problem.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  if (problem.status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

std::string head_of(const Response& response, bool keep_alive) {
  std::string head = "HTTP/1.1 " + std::to_string(response.status) + ' ';
  head.append(reason_of(response.status)).append("\r\n");
  const auto add = [&head](std::string_view name, std::string_view value) {
    head.append(name).append(": ").append(value).append("\r\n");
  };
  if (response.status != 204 && response.status != 304) {
    add("Content-Type", response.type);
    if (!response.endless) add("Content-Length", std::to_string(response.body.size()));
  }
  add("Connection", keep_alive ? "keep-alive" : "close");
  add("X-Content-Type-Options", "nosniff");
  add("Cross-Origin-Resource-Policy", "same-origin");
  bool validated = false;
  for (const auto& [name, value] : response.headers) {
    add(name, value);
    validated = validated || name == "ETag";
  }
  add("Cache-Control", validated ? "no-cache" : "no-store");
  return head + "\r\n";
}

}  // namespace muster::web
