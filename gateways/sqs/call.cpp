#include "gateways/sqs/call.hpp"

#include <algorithm>

#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/limits.hpp"

namespace muster::sqs {

bool Call::covers(std::string_view name) const { return !permit || permit->covers(name); }

std::string Call::allowed(std::string_view name) const {
  if (name.empty() || name.size() > runtime::limits::name_bytes) throw no_such_thing();
  if (!covers(name)) throw Fault{codes::denied, "this key does not cover " + shown(name)};
  return std::string{name};
}

std::string Call::concealed(std::string document) const {
  for (std::size_t at = 0; (at = document.find("arn:", at)) != std::string::npos;) {
    std::size_t end = at;
    while (end < document.size() && is_word({&document[end], 1}, 1, "-_.:*")) ++end;
    const auto parts = split(std::string_view{document}.substr(at, end - at), ':');
    at = end;
    if (parts.size() < 6 || (parts[2] != "sqs" && parts[2] != "sns")) continue;
    // That of a subscription has two names.
    if (std::all_of(parts.begin() + 5, parts.end(),
                    [this](std::string_view name) { return name == "*" || covers(name); })) {
      continue;
    }
    at = parts[5].data() - document.data();
    document.replace(at, end - at, gateway::hidden_name);
  }
  return document;
}

std::string Call::queue() const {
  const std::string url =
      path == "/" ? input.need("QueueUrl") : input.find("QueueUrl").value_or(path);
  const std::string_view whole = std::string_view{url}.substr(0, url.find_last_not_of('/') + 1);
  return allowed(whole.substr(whole.rfind('/') + 1));
}

std::string Call::url_of(std::string_view queue) const {
  return (origin + '/').append(account).append("/").append(queue);
}

std::string Call::arn_of(std::string_view service, std::string_view name) const {
  std::string arn = "arn:aws";
  for (const std::string_view part :
       {service, std::string_view{region}, account, covers(name) ? name : gateway::hidden_name})
    arn.append(":").append(part);
  return arn;
}

std::string Call::named_by(std::string_view service, std::string_view arn) const {
  const auto parts = split(arn.substr(0, runtime::limits::name_bytes), ':');
  if (arn.size() > runtime::limits::name_bytes || parts.size() != 6 || parts[0] != "arn" ||
      parts[2] != service) {
    throw Fault{codes::invalid_value, shown(arn) + " is not an ARN such as " + "arn:aws:" +
                                          std::string{service} + ":region:account:name"};
  }
  return allowed(parts[5]);
}

void check_new_name(std::string_view name, std::size_t most, const char* attribute, bool fifo) {
  const std::string_view stem = is_fifo(name) ? name.substr(0, name.rfind('.')) : name;
  if (name.size() > most || !is_word(stem, most)) {
    throw Fault{codes::invalid_value, "a name has up to " + std::to_string(most) +
                                          " letters, digits, hyphens and underscores, unlike " +
                                          shown(name)};
  }
  if (fifo == is_fifo(name)) return;
  throw Fault{codes::invalid_value,
              "a name ends in .fifo if, and only if, " + std::string{attribute} + " is true"};
}

Step ask(runtime::Operation operation, std::function<Step(runtime::Reply&)> then) {
  Step step{.then = [then = std::move(then)](std::span<runtime::Reply> replies) {
    return then(replies.front());
  }};
  step.operations.push_back(std::move(operation));
  return step;
}

Step ask_and_answer(runtime::Operation operation, Json result) {
  return ask(std::move(operation), [result = std::move(result)](const runtime::Reply& reply) {
    check(reply);
    return answer(result);
  });
}

Fault no_such_thing() { return {codes::not_found, "The specified queue or topic does not exist."}; }

void check(const runtime::Reply& reply) {
  if (const auto* error = std::get_if<runtime::Error>(&reply)) throw Fault{*error};
  if (std::holds_alternative<runtime::Nothing>(reply)) throw no_such_thing();
}

void refuse_as(const runtime::Reply& reply, runtime::ErrorCode error, const Code& code) {
  const auto* refusal = std::get_if<runtime::Error>(&reply);
  if (refusal != nullptr && refusal->code == error) throw Fault{code, refusal->message};
}

std::int64_t epoch_millis(runtime::WallTime time) {
  return std::chrono::floor<runtime::Millis>(time.time_since_epoch()).count();
}

}  // namespace muster::sqs
