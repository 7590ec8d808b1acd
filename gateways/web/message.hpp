#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace muster::web {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  std::string target;
  Pairs headers;
  std::string body;
  bool keep_alive = false;

  /// Ignores case. Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
  [[nodiscard]] std::string_view path() const;
  /// The parts of the path between its slashes, decoded. Throws `Problem`, as does `query`.
  [[nodiscard]] std::vector<std::string> segments() const;
  [[nodiscard]] Pairs query() const;
};

/// Reads a query, or a form. Throws `Problem`.
Pairs parse_pairs(std::string_view text);

struct Response {
  int status = 200;
  std::string body;
  std::string_view type = "application/json";
  Pairs headers;
  bool endless = false;  ///< More of the body follows, until the connection closes.
};

/// Why a request is refused. It is thrown, and answered as application/problem+json.
struct Problem {
  int status = 400;
  std::string code;
  std::string detail;
};

/// From a refusal of the protocol, whose code is such as "STALE".
Problem problem_of(std::string_view code, std::string_view message);
Response respond(const Problem& problem);

/// The status line and the headers, to the empty line.
std::string head_of(const Response& response, bool keep_alive);

}  // namespace muster::web
