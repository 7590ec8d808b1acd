#include "gateways/server/pipeline.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "gateways/auth/concealment.hpp"
#include "gateways/server/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/weight.hpp"

namespace muster::gateway {

using runtime::Reply;

namespace {

bool is_overloaded(const Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return error != nullptr && error->message == overloaded_error().message;
}

void respond(Plan& plan, Responder& response) {
  if (plan.confined_to) {
    for (Reply& reply : response.replies) conceal(*plan.confined_to, reply);
  }
  if (!plan.respond) return plan.invocation->answer(response.replies.front(), response.out);
  plan.respond(response);
  if (response.then) plan.respond = std::move(response.then);
}

/// Has the plan answer as if the broker had refused each of its operations.
void refuse_operations(Plan& plan, const runtime::Error& error) {
  if (plan.is_refused_whole) {
    plan = refuse(error);
    return;
  }
  plan.respond = [replies = std::vector<Reply>(plan.operations.size(), error),
                  planned = std::move(plan.respond)](Responder& response) mutable {
    response.replies = replies;
    planned ? planned(response) : response.invocation->answer(replies.front(), response.out);
  };
  plan.operations.clear();
  plan.prepare = nullptr;
}

}  // namespace

Pipeline::~Pipeline() {
  stop_waiting();
  for (const Batch& batch : batches_) {
    if (batch.replies) dispatcher_.release(granted_tokens(*batch.replies));
  }
}

void Pipeline::hang_up() {
  hung_up_ = true;
  stop_waiting();
}

void Pipeline::drain() {
  draining_ = true;
  closing_ = true;
  stop_waiting();
}

void Pipeline::cut_fetch_short() {
  stop_waiting();
  if (!next_ || next_->access != Access::wait) return;
  if (auto* fetch = std::get_if<runtime::Fetch>(&next_->plan.operations.front()))
    fetch->wait = runtime::Millis{0};
}

void Pipeline::complete(actors::CallId call, std::vector<Reply> replies) {
  for (Batch& batch : batches_) {
    if (batch.call != call) continue;
    batch.buffered = weight(replies);
    buffered_ += batch.buffered;
    batch.replies = std::move(replies);
    return;
  }
}

bool Pipeline::advance() {
  at_gate_ = false;
  std::size_t started = 0;
  for (; started < limits::commands_in_flight; ++started) {
    answer_in_order();
    if (closing_ || !read_next() || !may_start(next_->access) || !pass_gate(*next_)) break;
    start(*next_);
    next_.reset();
  }
  submit_gathered();
  return started == limits::commands_in_flight;
}

Pipeline::Access Pipeline::access_of(const Plan& plan) {
  if (plan.operations.empty()) return Access::none;
  return std::visit(
      runtime::Overloaded{[](const runtime::Command&) { return Access::write; },
                          [](const runtime::Query& query) {
                            const bool small = std::holds_alternative<runtime::ShowQueue>(query) ||
                                               std::holds_alternative<runtime::CountAll>(query) ||
                                               std::holds_alternative<runtime::FindJob>(query);
                            return small ? Access::read : Access::large_read;
                          },
                          [](const runtime::Fetch& fetch) {
                            return fetch.wait == runtime::Millis{0} ? Access::fetch : Access::wait;
                          },
                          [](const runtime::TopicFetch& fetch) {
                            // A poll goes on from the answer to the last.
                            const auto* read = std::get_if<runtime::ReadRecords>(&fetch);
                            return read != nullptr && read->wait == runtime::Millis{0}
                                       ? Access::large_read
                                       : Access::wait;
                          },
                          [](const runtime::FollowStream& follow) {
                            return follow.wait == runtime::Millis{0} ? Access::large_read
                                                                     : Access::wait;
                          },
                          [](const runtime::AwaitJob&) { return Access::wait; },
                          [](const runtime::ActOnJobs&) { return Access::write; }},
      plan.operations.front());
}

/// A fetch or a wait has none: it may last for ever, and a connection has only one.
std::optional<Gate> Pipeline::gate_of(const Plan& plan, Access access, std::size_t bytes) {
  if (access == Access::large_read) return Gate::large_reads;
  if (access != Access::write && access != Access::read) return std::nullopt;
  const auto* command = std::get_if<runtime::Command>(&plan.operations.front());
  const auto* topic = std::get_if<runtime::TopicCommand>(command);
  const auto* actor = std::get_if<runtime::ChangeActor>(command);
  if (std::get_if<runtime::Add>(command) != nullptr ||
      (actor != nullptr && (actor->change.state || !actor->change.timers.empty())) ||
      std::get_if<runtime::AddRecord>(topic) != nullptr) {
    return gate_for_addition(bytes);
  }
  const bool renews = std::get_if<runtime::Heartbeat>(command) != nullptr ||
                      std::get_if<runtime::JoinGroup>(topic) != nullptr;
  return renews ? Gate::heartbeats : Gate::others;
}

/// Returns whether there is a next request.
bool Pipeline::read_next() {
  if (next_) return true;
  if (host_.keyring && held_back_) return false;  // What runs may decide what is allowed next.
  std::optional<Plan> plan = guard_.resume();
  if (!plan) {
    std::optional<Arrival> arrival = frontend_.next_request();
    if (!arrival) return false;
    plan = std::move(arrival->plan);
    latest_ = {arrival->bytes, arrival->burst};
  }
  const Access access = access_of(*plan);
  const std::optional<Gate> gate = gate_of(*plan, access, latest_.bytes);
  // Many small operations take far more than the request that they were made of.
  const std::size_t bytes = latest_.bytes + plan->operations.size() * sizeof(runtime::Operation);
  next_ = Next{std::move(*plan), access, gate, bytes};
  return true;
}

bool Pipeline::may_start(Access access) const {
  if (held_back_ || frontend_.output_full() || running_.size() >= limits::commands_in_flight ||
      running_bytes_ >= limits::bytes_in_flight) {
    return false;
  }
  switch (access) {
    case Access::none:
    case Access::read: return true;
    case Access::write: return running_reads_ == 0;
    case Access::large_read:
      return running_large_reads_ < limits::large_reads_in_flight &&
             running_large_reads_ * expected_reply_bytes_ < limits::unsent_bytes &&
             !host_.buffers->too_much(expected_reply_bytes_);
    case Access::fetch:
    case Access::wait:
    case Access::sequel: break;
  }
  return running_reads_ == 0 && !host_.buffers->too_much(expected_reply_bytes_);
}

/// Returns false if the request must wait. One that is refused starts as its refusal.
bool Pipeline::pass_gate(Next& next) {
  if (!next.gate) return true;
  Admission& admission = dispatcher_.admission();
  const Admission::Verdict verdict = admission.ask(client_.id, *next.gate, latest_.burst);
  at_gate_ = verdict == Admission::Verdict::wait && !host_.buffers->too_much(next.bytes);
  if (verdict != Admission::Verdict::admit && !at_gate_) {
    host_.count_refused(1);
    refuse_operations(next.plan, overloaded_error());
    next.access = Access::none;
    next.gate.reset();
  }
  return !at_gate_;
}

void Pipeline::start(Next& next) {
  Plan& plan = next.plan;
  const Access access = next.access;
  ++host_.traffic->commands;
  if (plan.prepare != nullptr) plan.prepare(client_, plan.operations.front());
  if (auto* fetch =
          plan.operations.empty() ? nullptr : std::get_if<runtime::Fetch>(&plan.operations.front());
      fetch != nullptr && fetch->lease.worker.empty()) {
    fetch->lease.worker = client_.name.empty() ? client_.peer : client_.name;
  }
  const std::size_t buffered = sizeof(Running) + (next.gate ? 0 : latest_.bytes);
  std::vector<runtime::Operation> operations = std::move(plan.operations);
  const Plan::Later later = plan.later;
  running_.push_back({std::move(plan), access, operations.size(), latest_.bytes, buffered});
  buffered_ += buffered;
  running_bytes_ += latest_.bytes;
  if (access == Access::read || access == Access::large_read) ++running_reads_;
  if (access == Access::large_read) ++running_large_reads_;
  held_back_ = access == Access::fetch || access == Access::wait || later == Plan::Later::wait;
  closing_ = later == Plan::Later::discard;
  if (access == Access::none) return;

  // A call is answered as a whole, so only operations of one kind share it.
  if (!gathered_.empty() && gathered_.back().index() != operations.front().index()) {
    submit_gathered();
  }
  if (next.gate)
    dispatcher_.admission().charge(*next.gate, {operations.size(), latest_.bytes}, gathered_loads_);
  if (gathered_.empty()) {
    gathered_ = std::move(operations);
  } else {
    gathered_.insert(gathered_.end(), std::make_move_iterator(operations.begin()),
                     std::make_move_iterator(operations.end()));
  }
  if (held_back_) submit_gathered();
  if (hung_up_) stop_waiting();
}

void Pipeline::submit_gathered() {
  if (gathered_.empty()) return;
  batches_.push_back({.call = dispatcher_.submit(client_.id, std::exchange(gathered_, {}),
                                                 std::exchange(gathered_loads_, {}))});
}

void Pipeline::stop_waiting() {
  // Nothing starts behind a wait, so it is both the last request and the last batch.
  if (!running_.empty() && running_.back().access >= Access::wait && !batches_.empty()) {
    dispatcher_.stop_waiting(batches_.back().call);
  }
}

void Pipeline::answer_in_order() {
  while (!running_.empty() && !frontend_.output_full() && answer(running_.front())) {
    const Running& request = running_.front();
    running_bytes_ -= request.bytes;
    buffered_ -= request.buffered;
    if (request.access == Access::read || request.access == Access::large_read) --running_reads_;
    if (request.access == Access::large_read) --running_large_reads_;
    running_.pop_front();
  }
  if (running_.empty()) held_back_ = false;
}

/// Returns false if the request still waits for the broker, or for its local call.
bool Pipeline::answer(Running& request) {
  Responder response{frontend_, {}, client_, host_, request.plan.invocation.get()};
  if (request.operations == 0) {
    respond(request.plan, response);
  } else if (!batches_.empty() && batches_.front().replies) {
    answer_with_replies(request, batches_.front(), response);
  } else {
    return false;
  }
  if (response.local_call) {
    request.operations = 1;
    const auto call = dispatcher_.run(client_.id, response.local_call);
    batches_.push_front(call ? Batch{.call = *call}
                             : Batch{.replies = std::vector<Reply>{runtime::Done{}}});
    return answer(request);
  }
  if (response.follow_with.empty()) return true;
  request.operations = response.follow_with.size();
  if (std::holds_alternative<runtime::AwaitJob>(response.follow_with.front()))
    request.access = Access::sequel;
  batches_.push_front({.call = dispatcher_.submit(client_.id, std::move(response.follow_with))});
  if (hung_up_ || draining_) stop_waiting();
  return false;
}

void Pipeline::answer_with_replies(Running& request, Batch& batch, Responder& response) {
  const auto replies = std::span{*batch.replies}.subspan(batch.used, request.operations);
  const std::size_t bytes = batch.buffered > 0 ? weight(replies) : 0;
  if (request.access >= Access::large_read) {
    // One that there was no room for has cost as much to make as one that is sent.
    expected_reply_bytes_ = is_overloaded(replies.front()) ? limits::unsent_bytes : bytes;
  }
  if (request.access == Access::sequel && host_.keyring && guard_.recheck(host_, client_))
    replies.front() = runtime::Nothing{};
  if (request.access != Access::wait || !answer_cut_short(replies.front())) {
    frontend_.expect_answer(bytes, granted_tokens(replies));
    response.replies = replies;
    respond(request.plan, response);
  }

  // What the replies weigh is freed at once, since the output now has it.
  batch.used += replies.size();
  batch.buffered -= bytes;
  buffered_ -= bytes;
  if (batch.used == batch.replies->size()) return batches_.pop_front();
  if (bytes > 0) std::ranges::fill(replies, runtime::Done{});
}

/// Answers a wait that the gateway ended, if its reply would mislead or might be lost; or one that
/// has outlasted its token.
bool Pipeline::answer_cut_short(const Reply& reply) {
  const auto* leased = std::get_if<runtime::Leased>(&reply);
  const bool has_jobs = leased != nullptr && !leased->grants.empty();
  if (auto error = host_.keyring ? guard_.recheck(host_, client_) : std::nullopt) {
    dispatcher_.release(granted_tokens({&reply, 1}));
    frontend_.refuse(*error);
    return true;
  }
  if (has_jobs && hung_up_) {
    // A worker that has died looks the same as one that has only finished writing.
    dispatcher_.release(granted_tokens({&reply, 1}));
    frontend_.refuse("ERR",
                     "a client that has closed its end is given jobs only if it does not "
                     "wait: with NOHANG, or in HTTP without a timeout");
    return true;
  }
  if (!draining_ || has_jobs) return false;
  if (leased != nullptr) {
    frontend_.refuse("LEAVING", "this node is stopping");
    return true;
  }
  if (!std::holds_alternative<runtime::Nothing>(reply)) return false;
  frontend_.refuse({runtime::ErrorCode::unavailable, "this node is stopping"});
  return true;
}

}  // namespace muster::gateway
