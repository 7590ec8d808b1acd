#include "client/answer.hpp"

#include "cli/failure.hpp"

namespace muster::cli {
namespace {

[[noreturn]] void lacks(std::string_view what) {
  throw Failure{"the server's reply lacks " + std::string{what} + "; is it a Muster node?"};
}

}  // namespace

std::string_view Answer::code() const {
  return is_error() ? std::string_view{bytes}.substr(0, bytes.find(' ')) : std::string_view{};
}

const std::string& Answer::text() const {
  if (kind != Kind::text) lacks("a string");
  return bytes;
}

std::int64_t Answer::number() const {
  if (kind != Kind::number) lacks("a number");
  return integer;
}

const std::vector<Answer>& Answer::list() const {
  if (kind != Kind::list) lacks("a list");
  return items;
}

const Answer& Answer::at(std::size_t index) const {
  if (index >= list().size()) lacks("an item");
  return items[index];
}

const Answer& Answer::field(std::string_view name, std::size_t first) const {
  for (std::size_t i = first; i + 1 < list().size(); i += 2) {
    if (items[i].bytes == name) return items[i + 1];
  }
  lacks(name);
}

const Answer& first_part(const Answer& answer) {
  return answer.items.empty() ? answer : answer.items.front();
}

bool is_outage(const Answer& answer) {
  const std::string_view code = first_part(answer).code();
  return code == "UNAVAILABLE" || code == "UNKNOWN" || code == "LEAVING";
}

}  // namespace muster::cli
