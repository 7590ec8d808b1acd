#pragma once

// A command is a function from its arguments to a plan: what to ask of the broker, and how to word
// the answer. When the plan may run follows from its operations, and is the pipeline's concern.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "gateways/resp/writer.hpp"
#include "gateways/server/host.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::resp {

/// Starts something that is not the broker's, and must not block. It calls `done` once, on any
/// thread.
using Errand = std::function<void(std::function<void()> done)>;

/// A command's turn to answer, which comes once every command before it has.
struct Response {
  Writer out;
  std::span<runtime::Reply> replies;  ///< One for each of the plan's operations.
  Client& client;
  const Host& host;
  /// Set this, and write nothing, to get another turn with its reply. Only for plans that read.
  std::optional<runtime::Query> follow_with;
  /// Set this, and write nothing, to get another turn, with the reply `Done`, once it has ended.
  /// Only for plans without operations, behind which later commands wait.
  Errand errand;

  /// Null if the client may see every queue. A token that has just been withdrawn covers none.
  [[nodiscard]] std::shared_ptr<const Permit> confinement() const {
    if (!host.keyring || client.trusted) return nullptr;
    const auto permit = host.permit_of(client.credential);
    if (!permit) return std::make_shared<Permit>(Permit{.globs = {}});
    return permit->covers_all() ? nullptr : permit;
  }
};

struct Plan {
  /// What becomes of the commands behind this one.
  enum class Later : std::uint8_t { proceed, wait, discard };

  /// All of one kind: commands, or queries, or else a single fetch or wait.
  std::vector<runtime::Operation> operations;
  /// Writes exactly one reply for its command.
  std::function<void(Response&)> respond;
  Later later = Later::proceed;
  /// Fills in what the first operation needs from the answers before it, just before it starts.
  void (*prepare)(Client&, runtime::Operation&) = nullptr;
};

/// A plan that needs no broker.
inline Plan answer(std::function<void(Response&)> respond) { return {{}, std::move(respond)}; }

inline Plan refuse(runtime::Error error) {
  return answer([error = std::move(error)](Response& response) { response.out.error(error); });
}

/// Answers as if the broker had refused each of the plan's operations.
inline Plan refuse_operations(Plan plan, const runtime::Error& error) {
  Plan refusal = answer([replies = std::vector<runtime::Reply>(plan.operations.size(), error),
                         respond = std::move(plan.respond)](Response& response) mutable {
    response.replies = replies;
    respond(response);
  });
  refusal.later = plan.later;
  return refusal;
}

/// A plan of one operation. `format(response, reply)` takes each type of reply that the operation
/// has, except for errors, which are passed on as they are.
template <class Format>
Plan ask(runtime::Operation operation, Format format) {
  Plan plan = answer([format = std::move(format)](Response& response) mutable {
    std::visit(
        [&]<class Reply>(const Reply& reply) {
          if constexpr (std::is_same_v<Reply, runtime::Error>) {
            response.out.error(reply);
          } else if constexpr (std::is_invocable_v<Format&, Response&, const Reply&>) {
            format(response, reply);
          } else {
            response.out.error("UNKNOWN", "the node gave a reply of the wrong type");
          }
        },
        response.replies.front());
  });
  plan.operations.push_back(std::move(operation));
  return plan;
}

/// For a change that the router makes in several steps, which later commands must not overtake.
inline Plan by_itself(Plan plan) {
  plan.later = Plan::Later::wait;
  return plan;
}

/// Has `response` get another turn once `start(keep)` has led to `keep(value)`.
template <class Value, class Start>
void await(Response& response, const std::shared_ptr<Value>& kept, Start start) {
  response.errand = [kept, start](const std::function<void()>& done) {
    start([kept, done](Value value) {
      *kept = std::move(value);
      done();
    });
  };
}

// The formats that many commands share.
inline constexpr auto as_ok = [](Response& response, runtime::Done) { response.out.ok(); };
inline constexpr auto as_status = [](Response& response, runtime::Status status) {
  response.out.simple(name(status));
};
inline constexpr auto as_count = [](Response& response, runtime::Count count) {
  response.out.integer(count.jobs);
};

}  // namespace muster::resp
