#include "api/durable/messages.hpp"

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <utility>

#include "api/translate.hpp"
#include "muster/durable_message.hpp"

namespace muster::detail {
namespace durable {
namespace {

constexpr std::size_t message_name_bytes = 256;
constexpr std::string_view json_space = " \t\r\n";

/// Removes white space and then `expected` from the start of `text`.
bool skip_past(std::string_view& text, char expected) {
  const std::size_t at = text.find_first_not_of(json_space);
  if (at == std::string_view::npos || text[at] != expected) return false;
  text.remove_prefix(at + 1);
  return true;
}

/// No JSON library writes such a name with an escape, so bodies can be matched byte for byte.
bool is_plain_name(std::string_view name) {
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  return !name.empty() && name.size() <= message_name_bytes && std::ranges::all_of(name, is_plain);
}

}  // namespace

std::optional<Envelope> open_envelope(std::string_view body) {
  if (!skip_past(body, '{') || !skip_past(body, '"')) return std::nullopt;
  const std::string_view name = body.substr(0, body.find('"'));
  body.remove_prefix(name.size());
  if (!skip_past(body, '"') || !skip_past(body, ':')) return std::nullopt;
  const std::size_t end = body.find_last_not_of(json_space);
  if (end == std::string_view::npos || body[end] != '}') return std::nullopt;
  return Envelope{name, body.substr(0, end)};
}

runtime::NewJob message_job(std::string_view queue, std::string_view key, std::string body,
                            const JobOptions& options) {
  if (key.empty()) throw Error{ErrorCode::invalid, "an actor's key cannot be empty"};
  if (!options.key.empty() && options.key != key) {
    throw Error{ErrorCode::invalid, "a message has the key of its actor, and takes no other"};
  }
  runtime::NewJob job = to_runtime(queue, std::move(body), options);
  runtime::Scheduling& scheduling = job.options.scheduling.edit();
  scheduling.key = key;
  scheduling.to_actor = true;
  return job;
}

}  // namespace durable

std::string unqualified_name(const std::type_info& type) {
  if (type == typeid(std::string)) return "string";
  const std::string name = boost::core::demangle(type.name());
  // From the end, past the arguments of a template.
  std::size_t start = name.size();
  for (int depth = 0; start > 0 && (depth > 0 || name[start - 1] != ':'); --start) {
    if (name[start - 1] == '>') ++depth;
    if (name[start - 1] == '<') --depth;
  }
  return name.substr(start);
}

void check_message_names(const std::type_info& actor, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (!durable::is_plain_name(name)) {
      throw Error{ErrorCode::invalid, "the message name " + in_quotes(name) + " must be 1 to " +
                                          std::to_string(durable::message_name_bytes) +
                                          " ASCII characters, without quotes or backslashes"};
    }
    if (std::ranges::count(names, name) > 1) {
      throw Error{ErrorCode::invalid, unqualified_name(actor) + " has two messages named " +
                                          in_quotes(name) + ": give one a message_name of its own"};
    }
  }
}

}  // namespace muster::detail
