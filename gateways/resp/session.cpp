#include "gateways/resp/session.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <deque>

#include "gateways/planners/planners.hpp"
#include "gateways/resp/frontend.hpp"
#include "gateways/resp/parser.hpp"
#include "gateways/resp/transaction.hpp"
#include "gateways/server/byte_queue.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/operations/connection.hpp"
#include "protocol/resp/replies.hpp"
#include "protocol/resp/requests.hpp"

namespace muster::resp {
namespace {

using gateway::Plan;
using protocol::RespWriter;
using runtime::ErrorCode;

/// What a job's reply has beside its payloads, as a rule.
constexpr std::size_t field_bytes = 1 << 10;

bool names_addition(std::string_view name) {
  return runtime::equal_ignoring_case(name, "ADDJOB") ||
         runtime::equal_ignoring_case(name, "TADD") || runtime::equal_ignoring_case(name, "TBATCH");
}

Plan plan_command(protocol::Invocation& invocation, const gateway::Host& host) {
  if (auto greeting = plan_greeting(invocation, host)) return std::move(*greeting);
  Plan plan = gateway::plan_operation(invocation, host);
  extend_busy_scan(invocation, plan);
  return plan;
}

Plan refuse_and_close(runtime::Error error) {
  Plan plan = gateway::refuse(std::move(error));
  plan.later = Plan::Later::discard;
  return plan;
}

class RespSession final : public gateway::Session, public RespFrontend {
 public:
  RespSession(gateway::Client client, gateway::Host& host, gateway::Dispatcher& dispatcher)
      : client_(std::move(client)),
        host_(host),
        dispatcher_(dispatcher),
        pipeline_(*this, client_, host, dispatcher) {
    if (host.keyring) sign_in_by_ = host.now() + limits::anonymous_time;
  }

  ~RespSession() override {
    for (const Unsent& reply : unsent_) dispatcher_.release(reply.tokens);
  }

  void receive(std::string_view bytes) override {
    if (!pipeline_.closing()) input_.back() += bytes;
  }
  void hang_up() override { pipeline_.hang_up(); }
  void drain() override {
    draining_ = true;
    if (!transaction_.is_running()) pipeline_.drain();
  }
  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    pipeline_.complete(call, std::move(replies));
  }
  void sent(std::size_t bytes) override {
    output_.take(bytes);
    sent_ += bytes;
    while (!unsent_.empty() && unsent_.front().offset < sent_) unsent_.pop_front();
  }

  bool advance() override { return pipeline_.advance(); }

  [[nodiscard]] std::string_view output() const override { return output_.bytes(); }
  [[nodiscard]] bool output_full() const override {
    return output_.size() >= limits::unsent_bytes || host_.buffers->too_much(output_.size());
  }
  [[nodiscard]] bool wants_input() const override {
    if (hung_up() || pipeline_.closing()) return !hung_up();
    if (pipeline_.at_gate() || host_.buffers->tight())
      return !pipeline_.has_next() && input_.size() < limits::inline_bytes;
    return input_.size() < (pipeline_.held_back() || output_full() ? limits::read_ahead_bytes
                                                                   : limits::busy_read_ahead_bytes);
  }
  [[nodiscard]] std::size_t buffered() const override {
    return input_.footprint() + parser_.request().footprint() + pipeline_.buffered() +
           transaction_.footprint() + output_.footprint();
  }
  [[nodiscard]] bool hung_up() const override { return pipeline_.hung_up(); }
  [[nodiscard]] bool finished() const override { return pipeline_.finished() && output().empty(); }
  [[nodiscard]] const gateway::Client& client() const override { return client_; }
  [[nodiscard]] Alarm alarm() const override {
    return pipeline_.closing() || client_.credential ? std::nullopt : sign_in_by_;
  }

 private:
  /// Jobs whose reply is still wholly in the output.
  struct Unsent {
    std::uint64_t offset = 0;  ///< Of that reply, in all that the connection ever sends.
    std::vector<runtime::JobRef> tokens;
  };

  std::optional<gateway::Arrival> next_request() override {
    if (transaction_.is_running()) {
      if (const auto words = transaction_.next()) {
        return gateway::Arrival{pipeline_.plan(protocol::parse_command(*words), planner_),
                                words->footprint(),
                                std::min(1 + transaction_.size(), limits::commands_in_flight)};
      }
      if (draining_) {
        pipeline_.drain();
        return std::nullopt;
      }
    }
    std::optional<Plan> plan = parse_next();
    if (!plan) return std::nullopt;
    if (plan->is_refusal && transaction_.is_open()) transaction_.doom();
    gateway::Arrival arrival{std::move(*plan), parser_.request().footprint(), burst()};
    parser_.forget_request();
    return arrival;
  }

  std::optional<Plan> parse_next() {
    std::string_view unread = input_.bytes();
    const Parser::Outcome outcome = parser_.parse(unread);
    input_.take(input_.size() - unread.size());
    const protocol::PackedWords& words = parser_.request();
    const bool overdue = alarm() && (outcome == Parser::Outcome::incomplete
                                         ? alarm() <= host_.now()
                                         : ++anonymous_commands_ > limits::anonymous_commands);
    if (overdue ||
        (is_anonymous() && words.bytes() + words.size() > limits::anonymous_request_bytes))
      return refuse_and_close(gateway::no_token_error());
    switch (outcome) {
      case Parser::Outcome::request: return plan_request(words);
      case Parser::Outcome::too_big:
        return gateway::refuse({ErrorCode::too_big, parser_.problem()});
      case Parser::Outcome::broken:
        spdlog::info("resp: closing client {}: {}", client_.peer, parser_.problem());
        return refuse_and_close({ErrorCode::invalid, parser_.problem()});
      case Parser::Outcome::http:
        spdlog::warn("resp: dropping client {}: it sent HTTP to the RESP port", client_.peer);
        pipeline_.close();
        break;
      case Parser::Outcome::incomplete:
        if (host_.buffers->too_much(words.footprint())) {
          host_.count_refused(1);
          parser_.abandon_request();
          return gateway::refuse(gateway::overloaded_error());
        }
        if (hung_up()) pipeline_.close();
        break;
    }
    return std::nullopt;
  }

  Plan plan_request(const protocol::PackedWords& words) {
    if (transaction_.is_open()) return transaction_.take(words, planner_, host_, client_);
    if (auto refusal = refuse_additions()) return std::move(*refusal);
    protocol::ParsedRequest request = protocol::parse_command(words);
    const bool is_multi = request.spec == &protocol::multi;
    Plan plan = pipeline_.plan(std::move(request), planner_);
    if (is_multi && !plan.is_refusal) transaction_.open();
    return plan;
  }

  [[nodiscard]] bool is_anonymous() const { return host_.keyring && !client_.credential; }

  /// How many commands have come, if those behind the one that was just read are like it.
  [[nodiscard]] std::size_t burst() const {
    return std::min(1 + input_.size() / (1 + parser_.request().framed_bytes()),
                    limits::commands_in_flight);
  }

  /// If the command that was just read adds something and will be refused, so will those like it
  /// that are right behind it. Building them would take many times as long as finding their ends.
  std::optional<Plan> refuse_additions() {
    const protocol::PackedWords& words = parser_.request();
    const gateway::Gate gate = gateway::gate_for_addition(words.footprint());
    if (!dispatcher_.admission().refuses(client_.id, gate, burst()) || !names_addition(words[0]) ||
        is_anonymous())
      return std::nullopt;
    std::string_view unread = input_.bytes();
    const std::size_t more = gate == gateway::Gate::additions
                                 ? skip_requests(unread, words[0], limits::commands_in_flight)
                                 : 0;
    input_.take(input_.size() - unread.size());
    host_.traffic->commands += more;
    host_.count_refused(1 + more);
    return gateway::answer([this, more](gateway::Responder& /*response*/) {
      std::string line;
      RespWriter{line, client_.resp_version}.error(gateway::overloaded_error());
      for (std::size_t i = 0; i <= more; ++i) output_.back() += line;
    });
  }

  void expect_answer(std::size_t bytes, std::vector<runtime::JobRef> granted) override {
    if (!granted.empty()) unsent_.push_back({sent_ + output_.size(), std::move(granted)});
    // Growing for the fields after a large body would copy that again.
    if (bytes > 0) output_.back().reserve(output_.back().size() + bytes + field_bytes);
  }

  RespWriter writer() override { return {output_.back(), client_.resp_version}; }

  void reply(const protocol::AnySpec& spec, const protocol::AnyReply& reply) override {
    write_resp(writer(), spec, reply);
  }
  void absent(const protocol::AnySpec& spec) override {
    spec.absence.as_bulk ? writer().null_bulk() : writer().null_array();
  }
  void refuse(std::string_view code, std::string_view message) override {
    writer().error(code, message);
  }

  gateway::Client client_;
  gateway::Host& host_;
  gateway::Dispatcher& dispatcher_;
  gateway::Pipeline pipeline_;
  const gateway::Planner planner_ = plan_command;

  gateway::ByteQueue input_;
  Parser parser_;
  Transaction transaction_;
  bool draining_ = false;
  Alarm sign_in_by_;
  std::size_t anonymous_commands_ = 0;

  gateway::ByteQueue output_;
  std::uint64_t sent_ = 0;
  std::deque<Unsent> unsent_;
};

}  // namespace

gateway::WireProtocol wire_protocol() {
  return {"resp",
          [](gateway::Client client, gateway::Host& host, gateway::Dispatcher& dispatcher) {
            return std::make_unique<RespSession>(std::move(client), host, dispatcher);
          },
          [](std::string_view why) {
            std::string reply;
            RespWriter{reply, protocol::RespVersion::resp2}.error("ERR", why);
            return reply;
          }};
}

}  // namespace muster::resp
