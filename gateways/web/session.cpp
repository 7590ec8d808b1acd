// An HTTP connection is a layer around a RESP pipeline: each request is spelled as commands, and
// their replies as a response. So the two gateways cannot come to differ in what a command means,
// in how a wait ends, or in what becomes of a job whose worker has gone. A request of the SQS
// API, which RESP has no commands for, goes to an `sqs::Exchange` instead.

#include "gateways/web/session.hpp"

#include <utility>

#include "gateways/http/site.hpp"
#include "gateways/server/pipeline.hpp"
#include "gateways/sqs/exchange.hpp"
#include "gateways/web/limits.hpp"
#include "gateways/web/reader.hpp"
#include "runtime/model/text.hpp"

namespace muster::http {
namespace {

class HttpSession final : public resp::Session {
 public:
  HttpSession(resp::Client client, resp::Host& host, resp::Dispatcher& dispatcher)
      : host_(host), dispatcher_(dispatcher), pipeline_(std::move(client), host, dispatcher) {}

  void receive(std::string_view bytes) override {
    if (!closing_) input_.back() += bytes;
    last_input_ = host_.now();
  }
  void hang_up() override {
    hung_up_ = true;
    if (exchange_) exchange_->hang_up();
  }
  void drain() override {
    closing_ = true;
    pipeline_.drain();
    if (exchange_) exchange_->drain();
  }
  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    if (exchange_) return exchange_->complete(call, std::move(replies));
    pipeline_.complete(call, std::move(replies));
  }
  void sent(std::size_t bytes) override {
    output_.take(bytes);
    if (exchange_) exchange_->sent();
    if (phase_ == Phase::idle) exchange_.reset();
    pipeline_.sent(std::exchange(translated_, 0));
    if (phase_ == Phase::idle) since_ = host_.now();
  }

  bool advance() override {
    try {
      // One response at a time bounds what a client that does not read can cost.
      while (!output_full() && (phase_ == Phase::running ? run() : read())) continue;
    } catch (const Problem& problem) {
      if (phase_ != Phase::running) closing_ = true;  // The rest of the request has not been read.
      follow({exchange_ ? exchange_->refusal(problem) : respond(problem)});
      reader_.reset();
    }
    return false;
  }

  [[nodiscard]] std::string_view output() const override { return output_.bytes(); }
  [[nodiscard]] bool output_full() const override { return output_.size() > 0; }
  [[nodiscard]] bool wants_input() const override {
    return !hung_up_ && (closing_ || input_.size() <= 4 * limits::head_bytes);
  }
  [[nodiscard]] std::size_t buffered() const override {
    return input_.footprint() + body_bytes() + pipeline_.buffered() + output_.footprint();
  }
  [[nodiscard]] bool hung_up() const override { return hung_up_; }
  [[nodiscard]] bool finished() const override {
    return output().empty() &&
           (phase_ == Phase::running ? !exchange_ && pipeline_.finished() : closing_);
  }
  [[nodiscard]] const resp::Client& client() const override { return pipeline_.client(); }

  [[nodiscard]] Alarm alarm() const override {
    if (closing_ || output_full()) return std::nullopt;
    if (client().surplus) return opened_ + limits::probe_time;
    switch (phase_) {
      case Phase::idle: return since_ + limits::idle;
      case Phase::head: return since_ + limits::head_time;
      case Phase::body:
        return std::min(since_ + limits::body_time,
                        std::max(since_, last_input_) + limits::body_pause);
      case Phase::running: break;
    }
    return std::nullopt;
  }

 private:
  using Steady = std::chrono::steady_clock;
  enum class Phase : std::uint8_t { idle, head, body, running };

  [[nodiscard]] std::size_t body_bytes() const {
    return reader_ ? reader_->request().body.size() : 0;
  }

  void enter(Phase phase) {
    phase_ = phase;
    since_ = host_.now();
  }

  /// Returns whether it got anywhere, as does `run`.
  bool read() {
    if (closing_) return false;
    if (phase_ == Phase::idle && !begin_request()) return wait_for_input();
    std::string_view unread = input_.bytes();
    const Reader::Outcome outcome = reader_->read(unread);
    input_.take(input_.size() - unread.size());
    if (outcome == Reader::Outcome::incomplete) {
      if (!host_.buffers.too_much(body_bytes())) return wait_for_input();
      throw Problem{503, "UNAVAILABLE", resp::overloaded_error().message};
    }

    const Request& request = reader_->request();
    if (outcome == Reader::Outcome::head) {
      head_only_ = request.method == "HEAD";
      if (client().surplus) return answer_probe(request);
      if (sqs::is_addressed(request)) exchange_.emplace(request, host_, client(), dispatcher_);
      if (exchange_ && hung_up_) exchange_->hang_up();
      check_provenance(request, host_.keyring != nullptr);
      if (host_.keyring && !exchange_) sign_in(request);
      if (auto refusal = exchange_ ? exchange_->admit(request) : std::nullopt) {
        closing_ = true;
        follow({std::move(refusal)});
        return true;
      }
      enter(Phase::body);
      if (runtime::equal_ignoring_case(request.header("Expect"), "100-continue")) {
        output_.back() += "HTTP/1.1 100 Continue\r\n\r\n";
      }
      return true;
    }
    closing_ = !request.keep_alive;
    enter(Phase::running);
    exchange_ ? exchange_->start(request) : follow(first_step(request));
    reader_.reset();
    return true;
  }

  bool answer_probe(const Request& head) {
    if (sqs::is_addressed(head)) exchange_.emplace(head, host_, client(), dispatcher_);
    if (head.path() != "/healthz") throw Problem{503, "UNAVAILABLE", host_.too_many_clients()};
    check_provenance(head, host_.keyring != nullptr);
    closing_ = true;
    follow(first_step(head));
    return true;
  }

  /// Each request brings its own token, since a proxy shares its connections between clients.
  void sign_in(const Request& request) {
    constexpr std::string_view scheme = "Bearer ";
    const std::string_view given = request.header("Authorization");
    resp::Client& client = pipeline_.client();
    client.trusted = request.path() == "/readyz";
    client.credential.reset();
    if (is_public(request)) return;
    if (runtime::equal_ignoring_case(given.substr(0, scheme.size()), scheme)) {
      client.credential = resp::digest_of(given.substr(scheme.size()));
      switch (host_.keyring->sign_in(*client.credential, client.peer, host_.now())) {
        case resp::SignIn::accepted: return;
        case resp::SignIn::too_soon:
          throw Problem{429, "UNAVAILABLE", std::string{resp::Guesses::refusal}};
        case resp::SignIn::wrong: break;
      }
    }
    throw Problem{401, "NOAUTH", "this node needs a valid token, as 'Authorization: Bearer TOKEN'"};
  }

  bool begin_request() {
    // Some clients send an empty line after a body.
    input_.take(std::min(input_.size(), input_.bytes().find_first_not_of("\r\n")));
    if (input_.size() == 0) return false;
    reader_.emplace();
    exchange_.reset();
    head_only_ = false;
    enter(Phase::head);
    return true;
  }

  bool wait_for_input() {
    const bool overdue = alarm() <= host_.now();
    if (overdue && client().surplus) throw Problem{503, "UNAVAILABLE", host_.too_many_clients()};
    if (overdue && phase_ != Phase::idle) throw Problem{408, "ERR", "the request came too slowly"};
    closing_ = overdue || hung_up_;
    return false;
  }

  bool run_exchange(sqs::Exchange& exchange) {
    auto response = exchange.take_response();
    if (!response) return false;
    follow({std::move(response)});
    return true;
  }

  bool run() {
    if (exchange_) return run_exchange(*exchange_);
    if (hung_up_ && !pipeline_.hung_up()) pipeline_.hang_up();
    while (pipeline_.advance()) continue;
    std::string_view unread = pipeline_.output().substr(translated_);
    if (unread.empty()) return false;
    while (!unread.empty()) replies_.push_back(take_reply(unread));
    translated_ = pipeline_.output().size();
    if (replies_.size() == awaited_) follow(std::exchange(then_, {})(std::exchange(replies_, {})));
    // A lease is handed back unless some of its response has been sent.
    if (output().empty()) pipeline_.sent(std::exchange(translated_, 0));
    return true;
  }

  void follow(Step step) {
    if (step.response) {
      if (step.response->endless) closing_ = true;
      output_.back() += head_of(*step.response, !closing_);
      if (head_only_) return enter(Phase::idle);
      output_.back() += step.response->body;
    }
    output_.back() += step.more;
    if (step.commands.empty()) return enter(Phase::idle);
    for (const Words& words : step.commands) pipeline_.receive(to_resp(words));
    awaited_ = step.commands.size();
    then_ = std::move(step.then);
  }

  const resp::Host& host_;
  resp::Dispatcher& dispatcher_;
  resp::Pipeline pipeline_;
  std::optional<sqs::Exchange> exchange_;  ///< Of the latest request, if that is of the SQS API.
  resp::ByteQueue input_;
  resp::ByteQueue output_;
  std::optional<Reader> reader_;

  Phase phase_ = Phase::idle;
  const Steady::time_point opened_ = host_.now();
  Steady::time_point since_ = opened_;
  Steady::time_point last_input_;

  std::size_t awaited_ = 0;
  std::vector<Value> replies_;
  std::function<Step(std::span<const Value>)> then_;
  std::size_t translated_ = 0;  ///< Of the pipeline's output, which it still takes for unsent.

  bool head_only_ = false;
  bool hung_up_ = false;
  bool closing_ = false;  ///< No further request will be read.
};

}  // namespace

resp::Dialect http_dialect() {
  return {"http",
          [](resp::Client client, resp::Host& host, resp::Dispatcher& dispatcher) {
            return std::make_unique<HttpSession>(std::move(client), host, dispatcher);
          },
          [](std::string_view why) {
            const Response response = respond({503, "UNAVAILABLE", std::string{why}});
            return head_of(response, false) + response.body;
          }};
}

}  // namespace muster::http
