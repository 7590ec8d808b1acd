#pragma once

// An action is a function from its call to its first step. Each step asks something of the broker,
// and makes the next step of the replies, until one has the result. Any of them may throw `Fault`.

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "gateways/auth/access.hpp"
#include "gateways/sqs/output.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::sqs {

inline constexpr std::string_view account = "000000000000";

/// It outlives the steps of its action.
struct Call {
  Protocol protocol{};
  Input input;
  std::string action;
  std::string origin;  ///< The scheme and host by which the client reached this node.
  std::string path;
  std::string region;
  std::string sender;
  std::string peer;
  std::string trace;                              ///< Its X-Amzn-Trace-Id.
  std::shared_ptr<const gateway::Permit> permit;  ///< Null if the node asks for no tokens.

  [[nodiscard]] bool covers(std::string_view name) const;
  /// Returns the name of a queue or a topic, if the caller may use it.
  [[nodiscard]] std::string allowed(std::string_view name) const;
  /// A policy or the like, without the names in its ARNs that the caller may not use.
  [[nodiscard]] std::string concealed(std::string document) const;

  /// The one that `QueueUrl`, or else the request's path, names. Only its last part counts.
  [[nodiscard]] std::string queue() const;
  [[nodiscard]] std::string url_of(std::string_view queue) const;
  /// `service` is "sqs" or "sns". A name that the caller may not use is hidden.
  [[nodiscard]] std::string arn_of(std::string_view service, std::string_view name) const;
  /// The name in an ARN, whatever its region and account, if the caller may use it.
  [[nodiscard]] std::string named_by(std::string_view service, std::string_view arn) const;
};

inline bool is_fifo(std::string_view name) { return name.ends_with(".fifo"); }
/// Refuses a name for a new queue or topic that is not as `attribute`, which says FIFO, asks.
void check_new_name(std::string_view name, std::size_t most, const char* attribute, bool fifo);

struct Step {
  std::vector<runtime::Operation> operations;  ///< The last step has none.
  std::function<Step(std::span<runtime::Reply>)> then;
  Json result;
};

inline Step answer(Json result = nullptr) { return {.result = std::move(result)}; }
Step ask(runtime::Operation operation, std::function<Step(runtime::Reply&)> then);
/// For a command whose success is all that there is to say.
Step ask_and_answer(runtime::Operation operation, Json result = nullptr);

Fault no_such_thing();
/// Throws if the reply is an error, or says that there is no such queue or topic.
void check(const runtime::Reply& reply);
/// Throws with `code` if the reply is that error.
void refuse_as(const runtime::Reply& reply, runtime::ErrorCode error, const Code& code);

template <class T>
T& expect(runtime::Reply& reply) {
  check(reply);
  return std::get<T>(reply);
}

inline runtime::Millis in_seconds(std::uint32_t count) { return std::chrono::seconds{count}; }
std::int64_t epoch_millis(runtime::WallTime time);

}  // namespace muster::sqs
