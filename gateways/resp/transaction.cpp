#include "gateways/resp/transaction.hpp"

#include "gateways/resp/frontend.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/operations/connection.hpp"
#include "protocol/resp/requests.hpp"

namespace muster::resp {
namespace {

using gateway::Plan;
using gateway::Responder;
using protocol::PackedWords;
using runtime::ErrorCode;

std::size_t room_for(const PackedWords& command) { return sizeof command + command.footprint(); }

Plan say(const char* status) {
  return gateway::answer([status](Responder& response) { writer_of(response).simple(status); });
}

Plan refuse_inside(std::string_view command, std::string_view why) {
  return gateway::refuse(
      {ErrorCode::invalid, std::string{command} + " cannot follow MULTI: " + std::string{why}});
}

}  // namespace

Plan Transaction::take(const PackedWords& words, const gateway::Planner& planner,
                       const gateway::Host& host, const gateway::Client& client) {
  protocol::ParsedRequest request = protocol::parse_command(words);
  const protocol::AnySpec* const spec = request.error ? nullptr : request.spec;
  if (spec == &protocol::exec) return execute();
  if (spec == &protocol::discard) {
    forget(State::closed);
    return say("OK");
  }
  if (spec == &protocol::multi || spec == &protocol::auth || spec == &protocol::hello)
    return refuse_inside(words[0], "send EXEC or DISCARD first");

  // A rehearsal: planning has no effect, and the command is planned again when it runs.
  const auto plan_unless_waiting = [&](protocol::Invocation& invocation, const gateway::Host&) {
    Plan plan = planner(invocation, host);
    for (const runtime::Operation& operation : plan.operations) {
      if (auto mistake = mistake_in(operation)) return gateway::refuse(std::move(*mistake));
    }
    if (!gateway::Pipeline::waits(plan)) return plan;
    return refuse_inside(words[0], "it would wait. Send it in a plain pipeline");
  };
  Plan plan = gateway::Guard{}.admit(std::move(request), plan_unless_waiting, host, client);
  if (plan.is_refusal || spec == &protocol::quit) return plan;
  return keep(words, *host.buffers);
}

Plan Transaction::keep(const PackedWords& words, const gateway::Buffers& buffers) {
  if (state_ == State::open) {
    footprint_ += room_for(commands_.emplace_back(words));
    if (footprint_ > gateway::limits::request_bytes) {
      return gateway::refuse(
          {ErrorCode::too_big, "the commands after MULTI take more than " +
                                   std::to_string(gateway::limits::request_bytes >> 20) + " MiB"});
    }
    if (buffers.too_much(footprint_)) return gateway::refuse(gateway::overloaded_error());
  }
  return say("QUEUED");
}

Plan Transaction::execute() {
  if (state_ == State::doomed) {
    state_ = State::closed;
    return gateway::answer([](Responder& response) {
      response.out.refuse("EXECABORT", "a command after MULTI was refused, so none has run");
    });
  }
  state_ = State::running;
  return gateway::answer(
      [count = size()](Responder& response) { writer_of(response).array(count); });
}

std::optional<PackedWords> Transaction::next() {
  if (commands_.empty()) {
    forget(State::closed);
    return std::nullopt;
  }
  PackedWords command = std::move(commands_.front());
  commands_.pop_front();
  footprint_ -= room_for(command);
  return command;
}

void Transaction::forget(State then) {
  commands_.clear();
  commands_.shrink_to_fit();
  footprint_ = 0;
  state_ = then;
}

}  // namespace muster::resp
