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

Fault fault_of(const http::Problem& problem) {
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

}  // namespace

bool is_addressed(const http::Request& request) {
  if (request.path() != "/") return is_queue_path(request.path());
  return request.method == "POST" || request.target.find("?Action=") != std::string::npos ||
         request.target.find("&Action=") != std::string::npos;
}

class Exchange::Work {
 public:
  Work(const http::Request& head, const resp::Host& host, const resp::Client& client,
       resp::Dispatcher& dispatcher)
      : protocol(head.header("X-Amz-Target").empty() ? Protocol::sqs_query : Protocol::sqs_json),
        host_(host),
        client_(client),
        dispatcher_(dispatcher) {}

  ~Work() {
    stop_waiting();
    dispatcher_.release(unsent);
  }

  /// Whatever `part` throws becomes the response.
  void attempt(const std::function<void()>& part) {
    try {
      part();
    } catch (const Fault& fault) {
      response = spell_fault(protocol, fault);
    } catch (const http::Problem& problem) {
      response = spell_fault(protocol, fault_of(problem));
    }
  }

  void admit(const http::Request& head) {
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

  void start(const http::Request& request) {
    check_size(request.body.size());
    request_bytes_ = request.target.size() + request.body.size();
    std::shared_ptr<const resp::Permit> permit;
    if (host_.keyring && signature_) {
      const resp::Signer key = signer(*signature_);  // It may have gone since the head came.
      check_secret(*signature_, request, key.secret);
      permit = key.permit;
      signer_ = key;
    }
    const Action& action = read(request);
    if (permit) check_role(action, permit->role);
    const auto claimed = [this](std::string Signature::*part, std::string_view otherwise) {
      const bool usable = signature_ && is_word(*signature_.*part, limits::id_bytes);
      return usable ? *signature_.*part : std::string{otherwise};
    };
    const bool https = host_.encrypted || request.header("X-Forwarded-Proto") == "https";
    const std::string authority{request.header("Host")};
    call_ = std::make_unique<Call>(Call{.protocol = protocol,
                                        .input = {parameters_, protocol != Protocol::sqs_json},
                                        .action = std::string{action.name},
                                        .origin = (https ? "https://" : "http://") +
                                                  (authority.empty() ? client_.dialled : authority),
                                        .path = std::string{request.path()},
                                        .region = claimed(&Signature::region, "us-east-1"),
                                        .sender = permit ? claimed(&Signature::key, "") : "",
                                        .peer = client_.peer,
                                        .permit = permit});
    follow(action.start(*call_));
  }

  void complete(actors::CallId call, std::vector<runtime::Reply>& replies) {
    if (awaited_ != call) return;
    awaited_.reset();
    std::vector<runtime::JobRef> tokens = resp::granted_tokens(replies);
    if (hung_up && !tokens.empty()) {
      dispatcher_.release(tokens);
      throw Fault{codes::malformed, "a client that has closed its end is given no messages"};
    }
    if (!tokens.empty() && key_has_changed()) {
      dispatcher_.release(tokens);
      throw Fault{codes::unavailable, "the access key has changed while the receive waited"};
    }
    if (!tokens.empty()) unsent = std::move(tokens);
    follow(std::exchange(then_, {})(replies));
  }

  /// Sends stand at the gate for additions, and try again whenever the session advances. The rest
  /// is small, and a connection has one request at a time.
  void submit() {
    if (unsubmitted_.empty()) return;
    resp::Tolls tolls{};
    if (adds(unsubmitted_.front())) {
      using Verdict = resp::Admission::Verdict;
      resp::Admission& admission = dispatcher_.admission();
      const resp::Gate gate = resp::gate_for_addition(request_bytes_);
      const Verdict verdict = admission.ask(client_.id, gate, unsubmitted_.size());
      if (verdict == Verdict::wait && !host_.buffers.too_much(request_bytes_)) return;
      if (verdict != Verdict::admit) {
        unsubmitted_.clear();
        throw Fault{codes::unavailable, resp::overloaded_error().message};
      }
      admission.charge(gate, {unsubmitted_.size(), request_bytes_}, tolls);
    }
    awaited_ = dispatcher_.submit(client_.id, std::exchange(unsubmitted_, {}), tolls);
    if (impatient_) stop_waiting();
  }

  void stop_waiting() {
    impatient_ = true;
    if (awaited_) dispatcher_.stop_waiting(*awaited_);
  }

  Protocol protocol;
  std::optional<http::Response> response;
  std::vector<runtime::JobRef> unsent;
  bool answered = false;
  bool hung_up = false;

 private:
  [[nodiscard]] resp::Signer signer(const Signature& signature) const {
    if (auto found = host_.keyring->find_signer(signature.key)) return std::move(*found);
    throw Fault{codes::unknown_key, "the node has no such access key"};
  }

  [[nodiscard]] bool key_has_changed() const {
    if (!signer_ || !signature_) return false;
    const auto present = host_.keyring->find_signer(signature_->key);
    return !present || present->secret != signer_->secret || *present->permit != *signer_->permit;
  }

  /// A signature that does not match is a guess at a token.
  void check_secret(const Signature& signature, const http::Request& request,
                    const std::string& secret) const {
    resp::Guesses& guesses = host_.keyring->guesses();
    if (!guesses.allows(client_.peer, host_.now()))
      throw Fault{codes::throttled, std::string{resp::Guesses::refusal}};
    try {
      verify(signature, request, secret);
    } catch (const Fault&) {
      const resp::Digest guess = resp::digest_of(signature.value);
      guesses.note_wrong(client_.peer, std::string{guess.begin(), guess.end()}, host_.now());
      throw;
    }
  }

  const Action& read(const http::Request& request) {
    std::string name;
    if (protocol == Protocol::sqs_json) {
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
      if (version ? version == sns_version : find_action(Protocol::sns_query, name) != nullptr)
        protocol = Protocol::sns_query;
    }
    if (const Action* action = find_action(protocol, name)) return *action;
    throw Fault{codes::bad_action, "Muster has no action " + shown(name)};
  }

  void follow(Step step) {
    if (step.operations.empty()) {
      response = spell_result(protocol, call_->action, step.result);
      return;
    }
    then_ = std::move(step.then);
    unsubmitted_ = std::move(step.operations);
    submit();
  }

  const resp::Host& host_;
  const resp::Client& client_;
  resp::Dispatcher& dispatcher_;
  std::optional<Signature> signature_;
  std::optional<resp::Signer> signer_;
  Json parameters_;
  std::unique_ptr<Call> call_;
  std::size_t request_bytes_ = 0;
  std::vector<runtime::Operation> unsubmitted_;
  std::optional<actors::CallId> awaited_;
  decltype(Step::then) then_;
  bool impatient_ = false;
};

Exchange::Exchange(const http::Request& head, const resp::Host& host, const resp::Client& client,
                   resp::Dispatcher& dispatcher)
    : work_(std::make_unique<Work>(head, host, client, dispatcher)) {}

Exchange::~Exchange() = default;

std::optional<http::Response> Exchange::admit(const http::Request& head) {
  work_->attempt([&] { work_->admit(head); });
  return take_response();
}

http::Response Exchange::refusal(const http::Problem& problem) const {
  return spell_fault(work_->protocol, fault_of(problem));
}

void Exchange::start(const http::Request& request) {
  work_->attempt([&] { work_->start(request); });
}

std::optional<http::Response> Exchange::take_response() {
  work_->attempt([&] { work_->submit(); });
  work_->answered |= work_->response.has_value();
  return std::exchange(work_->response, std::nullopt);
}

void Exchange::complete(actors::CallId call, std::vector<runtime::Reply> replies) {
  work_->attempt([&] { work_->complete(call, replies); });
}

void Exchange::hang_up() {
  work_->hung_up = true;
  work_->stop_waiting();
}

void Exchange::drain() { work_->stop_waiting(); }

void Exchange::sent() {
  if (work_->answered) work_->unsent.clear();
}

}  // namespace muster::sqs
