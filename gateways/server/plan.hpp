#pragma once

// A plan is what a gateway makes of a request: what to ask of the broker, and how to answer. When
// the plan may run follows from its operations, and is the pipeline's concern.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "gateways/server/host.hpp"
#include "protocol/spec.hpp"

namespace muster::gateway {

/// Starts something that is not the broker's, and must not block. It calls `done` once, on any
/// thread.
using LocalCall = std::function<void(std::function<void()> done)>;

struct Responder;
/// It either gives `out` the one answer, or asks for another turn.
using Respond = std::function<void(Responder&)>;

/// A request's turn to answer, which comes once every request before it has.
struct Responder {
  protocol::Recipient& out;
  std::span<runtime::Reply> replies;  ///< One for each operation that was asked for.
  Client& client;
  const Host& host;
  protocol::Invocation* invocation = nullptr;

  // Setting one of these two asks for another turn.
  /// Only queries, and only for a plan that reads or that runs alone. One that runs alone may
  /// instead wait for a job. That gets `Nothing` if it is cut short.
  std::vector<runtime::Operation> follow_with;
  LocalCall local_call;  ///< Only for a plan that runs alone.
  Respond then;          ///< Takes that turn. Unset, the same function does.

  /// `spec` is that of the request.
  template <class Spec>
  void reply(const Spec& spec, typename Spec::Value value) {
    out.reply(spec, typename Spec::Answer{spec, value, spec.request_of(*invocation)});
  }

  /// The first of `replies`. If that is no `Wanted`, this answers the request with it instead.
  template <class Wanted>
  Wanted* expect() {
    auto* wanted = protocol::find_in<Wanted>(replies.front());
    if (wanted == nullptr) invocation->answer(replies.front(), out);
    return wanted;
  }

  /// Gives `next(response, value)` a turn once `start(keep)` has led to `keep(value)`.
  template <class Value>
  void await(auto start, auto next) {
    const auto kept = std::make_shared<Value>();
    local_call = [kept, start](const std::function<void()>& done) {
      start([kept, done](Value value) {
        *kept = std::move(value);
        done();
      });
    };
    then = [kept, next](Responder& response) { next(response, *kept); };
  }

  /// Null if the client may see every queue. A token that has just been withdrawn covers none.
  [[nodiscard]] std::shared_ptr<const Permit> confinement() const {
    if (!host.keyring || client.trusted) return nullptr;
    const auto permit = host.permit_of(client.credential);
    if (!permit) return std::make_shared<Permit>(Permit{.globs = {}});
    return permit->covers_all() ? nullptr : permit;
  }
};

struct Plan {
  /// What becomes of the requests behind this one.
  enum class Later : std::uint8_t { proceed, wait, discard };

  /// All of one kind: commands, or queries, or else a single fetch or wait.
  std::vector<runtime::Operation> operations;
  Respond respond;  ///< Unset, the invocation passes on the one operation's reply.
  Later later = Later::proceed;
  /// Its answer follows from the request alone, as a mistake's does, and so gives nothing away.
  bool is_settled = false;
  bool is_refusal = false;  ///< That answer is an error.
  /// If the gateway has no room for it, it gets one error, and not one for each operation.
  bool is_refused_whole = false;
  /// Fills in what the first operation needs from the answers before it, just before it starts.
  void (*prepare)(Client&, runtime::Operation&) = nullptr;
  std::unique_ptr<protocol::Invocation> invocation;
  std::shared_ptr<const Permit> confined_to;  ///< Other names are taken out of its replies.
};

/// It has no effect of its own, since the plan may yet be refused.
using Planner = std::function<Plan(protocol::Invocation& invocation, const Host& host)>;

/// A plan that needs no broker.
inline Plan answer(Respond respond) { return {{}, std::move(respond)}; }

inline Plan settled(Respond respond) { return {.respond = std::move(respond), .is_settled = true}; }

inline Plan refuse(runtime::Error error) {
  Plan plan =
      settled([error = std::move(error)](Responder& response) { response.out.refuse(error); });
  plan.is_refusal = true;
  return plan;
}

/// A plan of one operation.
inline Plan ask(runtime::Operation&& operation, Respond respond = {}) {
  Plan plan = answer(std::move(respond));
  plan.operations.push_back(std::move(operation));
  return plan;
}

/// Later requests wait until this one has been answered.
inline Plan by_itself(Plan plan) {
  if (plan.later == Plan::Later::proceed) plan.later = Plan::Later::wait;
  return plan;
}

}  // namespace muster::gateway
