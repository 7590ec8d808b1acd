#include "gateways/sqs/exchange.hpp"

#include <algorithm>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/signature.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

constexpr std::string_view target_prefix = "AmazonSQS.";
constexpr std::string_view sns_version = "2010-03-31";

bool is_queue_path(std::string_view path) {
  return path.size() > account.size() + 2 && path[account.size() + 1] == '/' &&
         runtime::parse_number(path.substr(1, account.size())).has_value();
}

Fault fault_of(const web::Problem& problem) {
  switch (problem.status) {
    case 403: return {codes::denied, problem.detail};
    case 408: return {codes::too_slow, problem.detail};
    case 413: return {codes::too_large, problem.detail};
    case 503: return {codes::unavailable, problem.detail};
    default: return {codes::malformed, problem.detail};
  }
}

bool adds(const runtime::Operation& operation) {
  const auto* command = std::get_if<runtime::Command>(&operation);
  return std::get_if<runtime::Add>(command) != nullptr ||
         std::get_if<runtime::AddRecord>(std::get_if<runtime::TopicCommand>(command)) != nullptr;
}

void check_size(std::uint64_t bytes) {
  if (bytes <= limits::request_bytes) return;
  throw Fault{codes::too_large,
              "the request's body may have " + std::to_string(limits::request_bytes) + " bytes"};
}

/// A proxy may have added it, so one that a message cannot carry is no fault of the request.
std::string trace_of(const web::Request& request) {
  const std::string_view trace = request.header("X-Amzn-Trace-Id");
  return std::string{trace.size() <= limits::trace_bytes && is_xml_text(trace) ? trace : ""};
}

bool is_addressed(const web::Request& request) {
  if (request.path() != "/") return is_queue_path(request.path());
  return request.method == "POST" || request.target.find("?Action=") != std::string::npos ||
         request.target.find("&Action=") != std::string::npos;
}

class SqsExchange final : public web::Exchange {
 public:
  SqsExchange(const web::Request& head, const gateway::Host& host, const gateway::Client& client,
              gateway::Dispatcher& dispatcher)
      : protocol_(head.header("X-Amz-Target").empty() ? Protocol::sqs_query : Protocol::sqs_json),
        host_(host),
        client_(client),
        dispatcher_(dispatcher) {}

  ~SqsExchange() override {
    stop_waiting();
    dispatcher_.release(unsent_);
  }

  std::optional<web::Response> admit(const web::Request& head) override {
    attempt([&] { check_head(head); });
    return take_response();
  }

  [[nodiscard]] web::Response refusal(const web::Problem& problem) const override {
    return spell_fault(protocol_, fault_of(problem));
  }

  void start(const web::Request& request) override {
    attempt([&] { start_action(request); });
  }

  std::optional<web::Response> take_response() override {
    attempt([&] { submit(); });
    answered_ |= response_.has_value();
    return std::exchange(response_, std::nullopt);
  }

  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    if (awaited_ == call) attempt([&] { take_replies(replies); });
  }

  void hang_up() override {
    hung_up_ = true;
    stop_waiting();
  }

  void drain() override { stop_waiting(); }

  void sent() override {
    if (answered_) unsent_.clear();
  }

 private:
  /// Whatever `part` throws becomes the response.
  void attempt(const std::function<void()>& part) {
    try {
      part();
    } catch (const Fault& fault) {
      response_ = spell_fault(protocol_, fault);
    } catch (const web::Problem& problem) {
      response_ = spell_fault(protocol_, fault_of(problem));
    }
  }

  void check_head(const web::Request& head) {
    if (head.method != "POST" && head.method != "GET")
      throw Fault{codes::bad_action, "this API takes only POST and GET"};
    check_size(runtime::parse_number(head.header("Content-Length")).value_or(0));
    signature_ = find_signature(head);
    if (host_.keyring) {
      if (!signature_) throw Fault{codes::no_signature, "this node needs a Signature Version 4"};
      const auto now = std::chrono::floor<runtime::Micros>(std::chrono::system_clock::now());
      check_claims(*signature_, head, now);
      static_cast<void>(signer(*signature_));
    } else if (head.method == "GET" && head.header("Authorization").empty()) {
      // An image or a link sends no Origin, and no page can add this header without asking first.
      throw Fault{codes::denied,
                  "any web page could have sent this GET: use POST, or an Authorization header"};
    }
  }

  void start_action(const web::Request& request) {
    check_size(request.body.size());
    request_bytes_ = request.target.size() + request.body.size();
    std::shared_ptr<const gateway::Permit> permit;
    if (host_.keyring && signature_) {
      const gateway::Signer key = signer(*signature_);  // It may have gone since the head came.
      check_secret(*signature_, request, key.secret);
      permit = key.permit;
      signer_ = key;
    }
    const Action& action = read(request);
    if (permit) check_rights(action, *permit);
    const auto claimed = [this](std::string Signature::*part, std::string_view otherwise) {
      const bool usable = signature_ && is_word(*signature_.*part, limits::id_bytes);
      return usable ? *signature_.*part : std::string{otherwise};
    };
    const bool https = host_.encrypted || request.header("X-Forwarded-Proto") == "https";
    const std::string authority{request.header("Host")};
    call_ = std::make_unique<Call>(Call{.protocol = protocol_,
                                        .input = {parameters_, protocol_ != Protocol::sqs_json},
                                        .action = std::string{action.name},
                                        .origin = (https ? "https://" : "http://") +
                                                  (authority.empty() ? client_.dialled : authority),
                                        .path = std::string{request.path()},
                                        .region = claimed(&Signature::region, "us-east-1"),
                                        .sender = permit ? claimed(&Signature::key, "") : "",
                                        .peer = client_.peer,
                                        .trace = trace_of(request),
                                        .permit = permit});
    follow(action.start(*call_));
  }

  void take_replies(std::vector<runtime::Reply>& replies) {
    awaited_.reset();
    std::vector<runtime::JobRef> tokens = gateway::granted_tokens(replies);
    if (hung_up_ && !tokens.empty()) {
      dispatcher_.release(tokens);
      throw Fault{codes::malformed, "a client that has closed its end is given no messages"};
    }
    if (!tokens.empty() && key_has_changed()) {
      dispatcher_.release(tokens);
      throw Fault{codes::unavailable, "the access key has changed while the receive waited"};
    }
    if (!tokens.empty()) unsent_ = std::move(tokens);
    follow(std::exchange(then_, {})(replies));
  }

  /// Sends stand at the gate for additions, and try again whenever the session advances. The rest
  /// is small, and a connection has one request at a time.
  void submit() {
    if (unsubmitted_.empty()) return;
    gateway::Loads loads{};
    if (adds(unsubmitted_.front())) {
      using Verdict = gateway::Admission::Verdict;
      gateway::Admission& admission = dispatcher_.admission();
      const gateway::Gate gate = gateway::gate_for_addition(request_bytes_);
      const Verdict verdict = admission.ask(client_.id, gate, unsubmitted_.size());
      if (verdict == Verdict::wait && !host_.buffers->too_much(request_bytes_)) return;
      if (verdict != Verdict::admit) {
        unsubmitted_.clear();
        throw Fault{codes::unavailable, gateway::overloaded_error().message};
      }
      admission.charge(gate, {unsubmitted_.size(), request_bytes_}, loads);
    }
    awaited_ = dispatcher_.submit(client_.id, std::exchange(unsubmitted_, {}), loads);
    if (impatient_) stop_waiting();
  }

  void stop_waiting() {
    impatient_ = true;
    if (awaited_) dispatcher_.stop_waiting(*awaited_);
  }

  [[nodiscard]] gateway::Signer signer(const Signature& signature) const {
    if (auto found = host_.keyring->find_signer(signature.key)) return std::move(*found);
    throw Fault{codes::unknown_key, "the node has no such access key"};
  }

  [[nodiscard]] bool key_has_changed() const {
    if (!signer_ || !signature_) return false;
    const auto present = host_.keyring->find_signer(signature_->key);
    return !present || present->secret != signer_->secret || *present->permit != *signer_->permit;
  }

  /// A signature that does not match is a guess at a token.
  void check_secret(const Signature& signature, const web::Request& request,
                    const std::string& secret) const {
    gateway::Guesses& guesses = host_.keyring->guesses();
    if (!guesses.allows(client_.peer, host_.now()))
      throw Fault{codes::throttled, std::string{gateway::Guesses::refusal}};
    try {
      verify(signature, request, secret);
    } catch (const Fault&) {
      const gateway::Digest guess = gateway::digest_of(signature.value);
      guesses.note_wrong(client_.peer, std::string{guess.begin(), guess.end()}, host_.now());
      throw;
    }
  }

  const Action& read(const web::Request& request) {
    std::string name;
    if (protocol_ == Protocol::sqs_json) {
      name = request.header("X-Amz-Target");
      if (name.starts_with(target_prefix)) name.erase(0, target_prefix.size());
      parameters_ = request.body.empty() ? Json::object() : parse_json("the request", request.body);
      if (!parameters_.is_object())
        throw Fault{codes::malformed, "the request's body must be a JSON object"};
    } else {
      parameters_ = parse_form(request);
      const Input form{parameters_, true};
      name = form.need("Action");
      const auto version = form.find("Version");
      if (version ? version == sns_version
                  : find_action(Protocol::sqs_query, name) == nullptr &&
                        find_action(Protocol::sns_query, name) != nullptr)
        protocol_ = Protocol::sns_query;
    }
    if (const Action* action = find_action(protocol_, name)) return *action;
    throw Fault{codes::bad_action, "Muster has no action " + shown(name)};
  }

  void follow(Step step) {
    if (step.operations.empty()) {
      response_ = spell_result(protocol_, call_->action, step.result);
      return;
    }
    then_ = std::move(step.then);
    unsubmitted_ = std::move(step.operations);
    submit();
  }

  Protocol protocol_;
  std::optional<web::Response> response_;
  std::vector<runtime::JobRef> unsent_;
  bool answered_ = false;
  bool hung_up_ = false;
  const gateway::Host& host_;
  const gateway::Client& client_;
  gateway::Dispatcher& dispatcher_;
  std::optional<Signature> signature_;
  std::optional<gateway::Signer> signer_;
  Json parameters_;
  std::unique_ptr<Call> call_;
  std::size_t request_bytes_ = 0;
  std::vector<runtime::Operation> unsubmitted_;
  std::optional<actors::CallId> awaited_;
  decltype(Step::then) then_;
  bool impatient_ = false;
};

}  // namespace

std::unique_ptr<web::Exchange> open_exchange(const web::Request& head, gateway::Host& host,
                                             gateway::Client& client,
                                             gateway::Dispatcher& dispatcher) {
  return is_addressed(head) ? std::make_unique<SqsExchange>(head, host, client, dispatcher)
                            : nullptr;
}

}  // namespace muster::sqs
