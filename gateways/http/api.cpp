#include "gateways/http/api.hpp"

#include <algorithm>
#include <utility>

#include "gateways/http/events.hpp"
#include "gateways/http/metrics.hpp"
#include "gateways/http/pages.hpp"
#include "gateways/http/routing.hpp"
#include "gateways/planners/planners.hpp"
#include "gateways/server/pipeline.hpp"
#include "protocol/json/replies.hpp"
#include "protocol/operations/leases.hpp"
#include "protocol/operations/node.hpp"

namespace muster::http {
namespace {

using web::Problem;

/// Whether it needs no token. One with a body always does, so that a stranger cannot send much.
bool is_public(const web::Request& request) {
  const std::string_view path = request.path();
  const std::string_view length = request.header("Content-Length");
  return (path == "/v1/openapi.json" || (!path.starts_with("/v1/") && path != "/metrics")) &&
         (length.empty() || length == "0") && request.header("Transfer-Encoding").empty();
}

bool has_finishes(const protocol::ParsedRequest& request) {
  return request.spec == &protocol::lease_jobs && !request.error &&
         !protocol::lease_jobs.request_of(*request.invocation).finishes.empty();
}

/// Its worker must hear of that while it still holds the job.
bool must_be_sent_again(const protocol::IdOrRefusal& finish) {
  using runtime::ErrorCode;
  return finish.error &&
         (finish.error->code == ErrorCode::unavailable ||
          finish.error->code == ErrorCode::unknown || finish.error->code == ErrorCode::no_space);
}

/// It runs the request through a pipeline, as RESP does. So the two cannot come to differ in what
/// a token allows, in how a wait ends, or in what becomes of a job whose worker has gone.
class JsonExchange final : public web::Exchange, public gateway::Frontend {
 public:
  JsonExchange(gateway::Host& host, gateway::Client& client, gateway::Dispatcher& dispatcher)
      : host_(host),
        client_(client),
        dispatcher_(dispatcher),
        pipeline_(*this, client, host, dispatcher) {}

  ~JsonExchange() override { dispatcher_.release(unsent_); }

  /// Each request brings its own token, since a proxy shares its connections between clients.
  std::optional<web::Response> admit(const web::Request& head) override {
    constexpr std::string_view scheme = "Bearer ";
    const std::string_view given = head.header("Authorization");
    client_.trusted = head.path() == "/readyz";
    client_.credential.reset();
    if (!host_.keyring || is_public(head)) return std::nullopt;
    if (runtime::equal_ignoring_case(given.substr(0, scheme.size()), scheme)) {
      client_.credential = gateway::digest_of(given.substr(scheme.size()));
      switch (host_.keyring->sign_in(*client_.credential, client_.peer, host_.now())) {
        case gateway::SignIn::accepted: return std::nullopt;
        case gateway::SignIn::too_soon:
          throw Problem{429, "UNAVAILABLE", std::string{gateway::Guesses::refusal}};
        case gateway::SignIn::wrong: break;
      }
    }
    throw Problem{401, "NOAUTH", "this node needs a valid token, as 'Authorization: Bearer TOKEN'"};
  }

  [[nodiscard]] web::Response refusal(const Problem& problem) const override {
    return stream_ ? stream_->refusal(problem) : respond(problem);
  }

  void start(const web::Request& request) override {
    bytes_ = request.target.size() + request.body.size();
    const std::string_view path = request.path();
    response_ = find_page(request);
    if (response_ || path == "/readyz" || path == "/metrics") {
      if (request.method != "GET" && request.method != "HEAD") response_ = refuse_method("GET");
      if (!response_) path == "/metrics" ? follow_metrics() : follow_readiness();
      return;
    }
    auto routed = route(request);
    if (auto* refused = std::get_if<web::Response>(&routed)) {
      response_ = std::move(*refused);
    } else if (auto& parsed = std::get<0>(routed); parsed.spec->route.streams && !parsed.error) {
      stream_ = EventStream::open(*parsed.invocation, request.header("Last-Event-ID"));
      follow_stream();
    } else if (has_finishes(parsed)) {
      follow_finishes(std::move(parsed));
    } else {
      next_ = std::move(parsed);
      planner_ = gateway::plan_operation;
    }
  }

  std::optional<web::Response> take_response() override {
    while (pipeline_.advance()) continue;
    return std::exchange(response_, std::nullopt);
  }

  [[nodiscard]] bool abandoned() const override { return !response_ && pipeline_.finished(); }
  [[nodiscard]] std::size_t buffered() const override {
    return pipeline_.buffered() + finished_.size() * sizeof(protocol::IdOrRefusal);
  }

  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    pipeline_.complete(call, std::move(replies));
  }
  void hang_up() override { pipeline_.hang_up(); }
  void drain() override { pipeline_.drain(); }
  void sent() override { unsent_.clear(); }

 private:
  /// The metrics show what TREE does, and so need the same role.
  void follow_metrics() {
    follow(protocol::get_tree, [this](auto&&...) {
      return by_itself(gateway::answer([this](gateway::Responder& response) {
        gather_metrics(response, [this](web::Response page) { response_ = std::move(page); });
      }));
    });
  }

  /// The node is ready if every shard answers.
  void follow_readiness() {
    follow(protocol::get_info, [this](auto&&...) {
      return gateway::ask(
          protocol::to_operation(runtime::CountAll{}), [this](gateway::Responder& response) {
            const auto* error = std::get_if<runtime::Error>(&response.replies.front());
            if (error != nullptr) return refuse("UNAVAILABLE", error->message);
            response_ = web::Response{.body = "ready\n", .type = plain_text};
          });
    });
  }

  /// A lease's finishes are a request of their own, for the token and for admission. They go just
  /// ahead of it, so that both share a sync, and only if it may follow.
  void follow_finishes(protocol::ParsedRequest request) {
    auto& lease = protocol::lease_jobs.request_of(*request.invocation);
    std::vector finishes = std::exchange(lease.finishes, {});
    lease_behind_ = pipeline_.plan(std::move(request), gateway::plan_operation);
    if (lease_behind_->is_refusal || mistake_in(lease_behind_->operations.front())) return;
    lease_behind_->respond = [this](gateway::Responder& response) {
      if (auto* leased = response.expect<runtime::Leased>())
        reply_with_finishes(*leased, protocol::lease_jobs.request_of(*response.invocation));
    };
    follow(protocol::finish_jobs, [this](protocol::Invocation& invocation, auto&& /*host*/) {
      return gateway::finish_then(protocol::finish_jobs.request_of(invocation),
                                  [this](auto& /*response*/, auto ids) {
                                    finished_ = std::move(ids);
                                    if (std::ranges::any_of(finished_, must_be_sent_again))
                                      pipeline_.cut_fetch_short();
                                  });
    });
    protocol::finish_jobs.request_of(*next_.invocation) = std::move(finishes);
  }

  void reply_with_finishes(runtime::Leased& leased, protocol::LeaseJobs& request) {
    request.finished = std::exchange(finished_, {});
    reply(protocol::lease_jobs,
          decltype(protocol::lease_jobs)::Answer{protocol::lease_jobs, leased, request});
  }

  /// Has a plan of this exchange's own run, if the client may use `spec`.
  void follow(const protocol::AnySpec& spec, gateway::Planner planner) {
    next_ = {&spec, spec.invoke()};
    planner_ = std::move(planner);
  }

  /// Each read is a request of its own, so that a token which is withdrawn ends the stream.
  void follow_stream() {
    auto position = stream_->position();
    next_ = {&position->spec, std::move(position)};
    planner_ = [this](auto&&...) {
      return gateway::ask(stream_->next_operation(), [this](gateway::Responder& response) {
        runtime::Reply& reply = response.replies.front();
        if (const auto* error = std::get_if<runtime::Error>(&reply))
          return response.out.refuse(*error);
        response_ = stream_->take(reply);
        if (response_ && !response_->endless) return;
        // One who has closed its end still gets the head of the response, and then no more.
        if (response_ && pipeline_.hung_up()) return pipeline_.close();
        follow_stream();
      });
    };
  }

  std::optional<gateway::Arrival> next_request() override {
    if (next_.spec != nullptr)
      return gateway::Arrival{pipeline_.plan(std::exchange(next_, {}), planner_), bytes_};
    if (auto lease = std::exchange(lease_behind_, std::nullopt))
      return gateway::Arrival{std::move(*lease)};
    return std::nullopt;
  }

  [[nodiscard]] bool output_full() const override { return response_.has_value(); }

  void expect_answer(std::size_t /*bytes*/, std::vector<runtime::JobRef> granted) override {
    if (!granted.empty()) unsent_ = std::move(granted);
  }

  void reply(const protocol::AnySpec& spec, const protocol::AnyReply& reply) override {
    response_ = web::Response{spec.route.creates ? 201 : 200};
    protocol::write_json(response_->body, reply);
    response_->body += '\n';
  }

  void absent(const protocol::AnySpec& spec) override {
    const std::string thing{spec.absence.of};
    response_ = thing.empty() ? web::Response{.status = 204}
                              : respond(Problem{404, thing == "job" ? "NOJOB" : "NOTFOUND",
                                                "there is no such " + thing});
  }

  void refuse(std::string_view code, std::string_view message) override {
    lease_behind_.reset();
    // An error would say that nothing has changed. The next lease meets it again, if it lasts.
    if (!finished_.empty()) {
      runtime::Leased none;
      protocol::LeaseJobs request;
      return reply_with_finishes(none, request);
    }
    response_ = refusal(web::problem_of(code, message));
  }

  const gateway::Host& host_;
  gateway::Client& client_;
  gateway::Dispatcher& dispatcher_;
  gateway::Pipeline pipeline_;

  protocol::ParsedRequest next_;
  gateway::Planner planner_;
  std::optional<gateway::Plan> lease_behind_;
  std::vector<protocol::IdOrRefusal> finished_;
  std::size_t bytes_ = 0;
  std::unique_ptr<EventStream> stream_;
  std::optional<web::Response> response_;
  std::vector<runtime::JobRef> unsent_;
};

}  // namespace

std::unique_ptr<web::Exchange> open_exchange(const web::Request& /*head*/, gateway::Host& host,
                                             gateway::Client& client,
                                             gateway::Dispatcher& dispatcher) {
  return std::make_unique<JsonExchange>(host, client, dispatcher);
}

}  // namespace muster::http
