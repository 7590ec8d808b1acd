#include "gateways/server/pipeline.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "gateways/resp/table.hpp"
#include "gateways/server/limits.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"
#include "runtime/model/weight.hpp"

namespace muster::resp {

using runtime::ErrorCode;
using runtime::Reply;

namespace {

/// What a job's reply has beside its payloads, as a rule.
constexpr std::size_t field_bytes = 1 << 10;

bool names_addition(std::string_view name) {
  return runtime::equal_ignoring_case(name, "ADDJOB") ||
         runtime::equal_ignoring_case(name, "TADD") || runtime::equal_ignoring_case(name, "TBATCH");
}

bool is_overloaded(const Reply& reply) {
  const auto* error = std::get_if<runtime::Error>(&reply);
  return error != nullptr && error->message == overloaded_error().message;
}

/// Answers so many commands.
Plan refuse_for_overload(std::size_t count) {
  return answer([count](Response& response) {
    static const std::string refusal = [] {
      std::string line;
      Writer{line, Protocol::resp2}.error(overloaded_error());
      return line;
    }();
    for (std::size_t i = 0; i < count; ++i) response.out.encoded(refusal);
  });
}

}  // namespace

Dialect resp_dialect() {
  return {"resp",
          [](Client client, Host& host, Dispatcher& dispatcher) {
            auto pipeline = std::make_unique<Pipeline>(std::move(client), host, dispatcher);
            if (host.keyring) pipeline->expect_sign_in();
            return pipeline;
          },
          [](std::string_view why) {
            std::string reply;
            Writer{reply, Protocol::resp2}.error("ERR", why);
            return reply;
          }};
}

Pipeline::Pipeline(Client client, Host& host, Dispatcher& dispatcher)
    : client_(std::move(client)), host_(host), dispatcher_(dispatcher) {}

Pipeline::~Pipeline() {
  stop_waiting();
  for (const Unsent& reply : unsent_) dispatcher_.release(reply.tokens);
  for (const Batch& batch : batches_) {
    if (batch.replies) dispatcher_.release(granted_tokens(*batch.replies));
  }
}

void Pipeline::expect_sign_in() { sign_in_by_ = host_.now() + limits::anonymous_time; }

void Pipeline::receive(std::string_view bytes) {
  if (!closing_) input_.back() += bytes;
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

void Pipeline::complete(actors::CallId call, std::vector<Reply> replies) {
  for (Batch& batch : batches_) {
    if (batch.call != call) continue;
    batch.buffered = weight(replies);
    buffered_ += batch.buffered;
    batch.replies = std::move(replies);
    return;
  }
}

void Pipeline::sent(std::size_t bytes) {
  output_.take(bytes);
  sent_ += bytes;
  while (!unsent_.empty() && unsent_.front().offset < sent_) unsent_.pop_front();
}

bool Pipeline::output_full() const {
  return output_.size() >= limits::unsent_bytes || host_.buffers.too_much(output_.size());
}

bool Pipeline::wants_input() const {
  if (hung_up_ || closing_) return !hung_up_;
  if (at_gate_ || host_.buffers.tight()) return !next_ && input_.size() < limits::inline_bytes;
  return input_.size() <
         (held_back_ || output_full() ? limits::read_ahead_bytes : limits::busy_read_ahead_bytes);
}

std::size_t Pipeline::buffered() const {
  return input_.footprint() + parser_.request().footprint() + (next_ ? next_->bytes : 0) +
         buffered_ + output_.footprint();
}

bool Pipeline::advance() {
  at_gate_ = false;
  std::size_t started = 0;
  for (; started < limits::commands_in_flight; ++started) {
    answer_in_order();
    if (closing_ || !read_next() || !may_start(next_->access) || !pass_gate(*next_)) break;
    start(std::move(*next_));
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
                                               std::holds_alternative<runtime::CountAll>(query);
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
  if (std::get_if<runtime::Add>(command) != nullptr ||
      std::get_if<runtime::AddRecord>(topic) != nullptr) {
    return gate_for_addition(bytes);
  }
  const bool renews = std::get_if<runtime::Heartbeat>(command) != nullptr ||
                      std::get_if<runtime::JoinGroup>(topic) != nullptr;
  return renews ? Gate::heartbeats : Gate::others;
}

/// Returns whether there is a next command.
bool Pipeline::read_next() {
  if (next_) return true;
  std::optional<Plan> plan = parse_next();
  if (!plan) return false;
  const Access access = access_of(*plan);
  const std::size_t bytes = parser_.request().footprint();
  const std::optional<Gate> gate = gate_of(*plan, access, bytes);
  next_ = Next{std::move(*plan), access, bytes, gate, burst()};
  if (!guard_.keeps_command()) parser_.forget_request();
  return true;
}

std::optional<Plan> Pipeline::parse_next() {
  if (host_.keyring) {
    if (held_back_) return std::nullopt;  // What runs may decide what is allowed next.
    if (auto kept = guard_.resume()) return kept;
  }
  std::string_view unread = input_.bytes();
  const Parser::Outcome outcome = parser_.parse(unread);
  input_.take(input_.size() - unread.size());
  const Request& request = parser_.request();
  const bool overdue = alarm() && (outcome == Parser::Outcome::incomplete
                                       ? alarm() <= host_.now()
                                       : ++anonymous_commands_ > limits::anonymous_commands);
  if (overdue || (host_.keyring && !client_.credential &&
                  request.bytes() + request.size() > limits::anonymous_request_bytes)) {
    Plan plan = refuse(no_token_error());
    plan.later = Plan::Later::discard;
    return plan;
  }
  switch (outcome) {
    case Parser::Outcome::request:
      if (auto refusal = refuse_additions()) return refusal;
      return host_.keyring ? guard_.admit(request, host_, client_) : plan_request(request, host_);
    case Parser::Outcome::too_big: return refuse({ErrorCode::too_big, parser_.problem()});
    case Parser::Outcome::broken: {
      spdlog::info("resp: closing client {}: {}", client_.peer, parser_.problem());
      Plan plan = refuse({ErrorCode::invalid, parser_.problem()});
      plan.later = Plan::Later::discard;
      return plan;
    }
    case Parser::Outcome::http:
      spdlog::warn("resp: dropping client {}: it sent HTTP to the RESP port", client_.peer);
      closing_ = true;
      break;
    case Parser::Outcome::incomplete:
      if (host_.buffers.too_much(request.footprint())) {
        ++host_.traffic.refused;
        parser_.abandon_request();
        return refuse(overloaded_error());
      }
      closing_ = hung_up_;
      break;
  }
  return std::nullopt;
}

/// How many commands have come, if those behind the one that was just read are like it.
std::size_t Pipeline::burst() const {
  return std::min(1 + input_.size() / (1 + parser_.request().framed_bytes()),
                  limits::commands_in_flight);
}

/// If the command that was just read adds something and will be refused, so will those like it that
/// are right behind it. Building them would take many times as long as finding their ends.
std::optional<Plan> Pipeline::refuse_additions() {
  const Request& request = parser_.request();
  const Gate gate = gate_for_addition(request.footprint());
  if (!dispatcher_.admission().refuses(client_.id, gate, burst()) || !names_addition(request[0]) ||
      (host_.keyring && !client_.credential)) {
    return std::nullopt;
  }
  std::string_view unread = input_.bytes();
  const std::size_t more =
      gate == Gate::additions ? skip_requests(unread, request[0], limits::commands_in_flight) : 0;
  input_.take(input_.size() - unread.size());
  host_.traffic.commands += more;
  host_.traffic.refused += 1 + more;
  return refuse_for_overload(1 + more);
}

bool Pipeline::may_start(Access access) const {
  if (held_back_ || output_full() || running_.size() >= limits::commands_in_flight ||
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
             !host_.buffers.too_much(expected_reply_bytes_);
    case Access::fetch:
    case Access::wait: break;
  }
  return running_reads_ == 0 && !host_.buffers.too_much(expected_reply_bytes_);
}

/// Returns false if the command must wait. One that is refused starts as its refusal.
bool Pipeline::pass_gate(Next& next) {
  if (!next.gate) return true;
  Admission& admission = dispatcher_.admission();
  const Admission::Verdict verdict = admission.ask(client_.id, *next.gate, next.burst);
  at_gate_ = verdict == Admission::Verdict::wait && !host_.buffers.too_much(next.bytes);
  if (verdict != Admission::Verdict::admit && !at_gate_) {
    ++host_.traffic.refused;
    next = {refuse_operations(std::move(next.plan), overloaded_error()), Access::none};
  }
  return !at_gate_;
}

void Pipeline::start(Next next) {
  Plan& plan = next.plan;
  const Access access = next.access;
  ++host_.traffic.commands;
  if (plan.prepare != nullptr) plan.prepare(client_, plan.operations.front());
  if (auto* fetch =
          plan.operations.empty() ? nullptr : std::get_if<runtime::Fetch>(&plan.operations.front());
      fetch != nullptr && fetch->lease.worker.empty()) {
    fetch->lease.worker = client_.name.empty() ? client_.peer : client_.name;
  }
  const std::size_t buffered = sizeof(Running) + (next.gate ? 0 : next.bytes);
  running_.push_back(
      {std::move(plan.respond), access, plan.operations.size(), next.bytes, buffered});
  buffered_ += buffered;
  running_bytes_ += next.bytes;
  if (access == Access::read || access == Access::large_read) ++running_reads_;
  if (access == Access::large_read) ++running_large_reads_;
  held_back_ = access == Access::fetch || access == Access::wait || plan.later == Plan::Later::wait;
  closing_ = plan.later == Plan::Later::discard;
  if (access == Access::none) return;

  // A call is answered as a whole, so only operations of one kind share it.
  if (!gathered_.empty() && gathered_.back().index() != plan.operations.front().index()) {
    submit_gathered();
  }
  if (next.gate)
    dispatcher_.admission().charge(*next.gate, {plan.operations.size(), next.bytes},
                                   gathered_tolls_);
  if (gathered_.empty()) {
    gathered_ = std::move(plan.operations);
  } else {
    gathered_.insert(gathered_.end(), std::make_move_iterator(plan.operations.begin()),
                     std::make_move_iterator(plan.operations.end()));
  }
  if (held_back_) submit_gathered();
  if (hung_up_) stop_waiting();
}

void Pipeline::submit_gathered() {
  if (gathered_.empty()) return;
  batches_.push_back({.call = dispatcher_.submit(client_.id, std::exchange(gathered_, {}),
                                                 std::exchange(gathered_tolls_, {}))});
}

void Pipeline::stop_waiting() {
  // Nothing starts behind a wait, so it is both the last command and the last batch.
  if (!running_.empty() && running_.back().access == Access::wait && !batches_.empty()) {
    dispatcher_.stop_waiting(batches_.back().call);
  }
}

void Pipeline::answer_in_order() {
  while (!running_.empty() && !output_full() && answer(running_.front())) {
    const Running& command = running_.front();
    running_bytes_ -= command.bytes;
    buffered_ -= command.buffered;
    if (command.access == Access::read || command.access == Access::large_read) --running_reads_;
    if (command.access == Access::large_read) --running_large_reads_;
    running_.pop_front();
  }
  if (running_.empty()) held_back_ = false;
}

/// Returns false if the command still waits for the broker, or for its errand.
bool Pipeline::answer(Running& command) {
  Response response{writer(), {}, client_, host_};
  if (command.operations == 0) {
    command.respond(response);
    if (!response.errand) return true;
    command.operations = 1;
    const auto call = dispatcher_.run(client_.id, response.errand);
    batches_.push_front(call ? Batch{.call = *call}
                             : Batch{.replies = std::vector<Reply>{runtime::Done{}}});
    return answer(command);
  }
  if (batches_.empty() || !batches_.front().replies) return false;
  Batch& batch = batches_.front();
  response.replies = std::span{*batch.replies}.subspan(batch.used, command.operations);
  const std::size_t bytes = batch.buffered > 0 ? weight(response.replies) : 0;
  if (command.access >= Access::large_read) {
    // One that there was no room for has cost as much to make as one that is sent.
    expected_reply_bytes_ = is_overloaded(response.replies.front()) ? limits::unsent_bytes : bytes;
  }

  if (command.access != Access::wait || !answer_cut_short(response.replies.front())) {
    if (auto tokens = granted_tokens(response.replies); !tokens.empty())
      unsent_.push_back({sent_ + output_.size(), std::move(tokens)});
    // Growing for the fields after a large body would copy that again.
    if (bytes > 0) output_.back().reserve(output_.back().size() + bytes + field_bytes);
    command.respond(response);
  }

  use_up(batch, response.replies, bytes);
  if (!response.follow_with) return true;
  command.operations = 1;
  batches_.push_front({.call = dispatcher_.submit(client_.id, {std::move(*response.follow_with)})});
  return false;
}

/// Of the first batch. What they weigh is freed at once, since the output now has it.
void Pipeline::use_up(Batch& batch, std::span<Reply> replies, std::size_t bytes) {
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
    writer().error(*error);
    return true;
  }
  if (has_jobs && hung_up_) {
    // A worker that has died looks the same as one that has only finished writing.
    dispatcher_.release(granted_tokens({&reply, 1}));
    writer().error("ERR", "a client that has closed its end is given jobs only with NOHANG");
    return true;
  }
  if (!draining_ || has_jobs) return false;
  if (leased != nullptr) {
    writer().error("LEAVING", "this node is stopping");
    return true;
  }
  if (!std::holds_alternative<runtime::Nothing>(reply)) return false;
  writer().error({ErrorCode::unavailable, "this node is stopping"});
  return true;
}

}  // namespace muster::resp
