#include "gateways/web/session.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gateways/server/byte_queue.hpp"
#include "gateways/web/limits.hpp"
#include "gateways/web/reader.hpp"
#include "runtime/model/text.hpp"

namespace muster::web {
namespace {

/// Whether it is a name that nobody can register in the public DNS.
bool is_private_name(std::string_view name) {
  if (name.find('.') == std::string_view::npos) return true;
  if (name.ends_with('.')) name.remove_suffix(1);
  constexpr std::array<std::string_view, 4> endings{".svc", ".cluster.local", ".internal",
                                                    ".localhost"};
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return name.size() > ending.size() &&
           runtime::equal_ignoring_case(name.substr(name.size() - ending.size()), ending);
  });
}

/// Whether no stranger can serve a page under this host, and then point it at the node.
bool is_trusted_host(std::string_view authority, const gateway::Host& node) {
  const bool bracketed = authority.starts_with('[');
  const std::string host{bracketed ? authority.substr(1, authority.find(']') - 1)
                                   : authority.substr(0, authority.find(':'))};
  in6_addr address{};
  if (inet_pton(bracketed ? AF_INET6 : AF_INET, host.c_str(), &address) == 1) return true;
  if (bracketed) return false;
  return is_private_name(host) ||
         std::ranges::any_of(node.cluster().members, [&](const auto& member) {
           return runtime::equal_ignoring_case(host, member.contact.address.host);
         });
}

/// Keeps other sites' pages, in the user's browser, from using the node. Without tokens a public
/// name could have been pointed at it by anyone.
void check_provenance(const Request& request, const gateway::Host& node) {
  const std::string host{request.header("Host")};
  if (!node.keyring && !host.empty() && !is_trusted_host(host, node)) {
    throw Problem{
        403, "NOPERM",
        "without tokens, the node answers only to an IP address or a private name, not to '" +
            runtime::printable(host, 80) + "'"};
  }
  const std::string_view origin = request.header("Origin");
  if (!origin.empty() && !runtime::equal_ignoring_case(origin, "http://" + host) &&
      !runtime::equal_ignoring_case(origin, "https://" + host)) {
    throw Problem{403, "NOPERM",
                  "a page from '" + runtime::printable(origin, 80) + "' may not use this node"};
  }
}

class HttpSession final : public gateway::Session {
 public:
  HttpSession(std::vector<Api> apis, gateway::Client client, gateway::Host& host,
              gateway::Dispatcher& dispatcher)
      : apis_(std::move(apis)), client_(std::move(client)), host_(host), dispatcher_(dispatcher) {}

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
    if (exchange_) exchange_->drain();
  }
  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    if (exchange_) return exchange_->complete(call, std::move(replies));
    dispatcher_.release(gateway::granted_tokens(replies));
  }
  void sent(std::size_t bytes) override {
    output_.take(bytes);
    if (exchange_) exchange_->sent();
    if (phase_ != Phase::idle) return;
    exchange_.reset();
    since_ = host_.now();
  }

  bool advance() override {
    try {
      // One response at a time bounds what a client that does not read can cost.
      while (!output_full() && (phase_ == Phase::running ? run() : read())) continue;
    } catch (const Problem& problem) {
      if (phase_ != Phase::running) closing_ = true;  // The rest of the request has not been read.
      send(exchange_ ? exchange_->refusal(problem) : respond(problem));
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
    return input_.footprint() + body_bytes() + (exchange_ ? exchange_->buffered() : 0) +
           output_.footprint();
  }
  [[nodiscard]] bool hung_up() const override { return hung_up_; }
  [[nodiscard]] bool finished() const override {
    return output().empty() && (phase_ == Phase::running ? exchange_->abandoned() : closing_);
  }
  [[nodiscard]] const gateway::Client& client() const override { return client_; }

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
      if (!host_.buffers->too_much(body_bytes())) return wait_for_input();
      throw Problem{503, "UNAVAILABLE", gateway::overloaded_error().message};
    }

    const Request& request = reader_->request();
    if (outcome == Reader::Outcome::head) {
      head_only_ = request.method == "HEAD";
      open_exchange(request);
      if (client_.surplus && request.path() != "/healthz")
        throw Problem{503, "UNAVAILABLE", host_.too_many_clients()};
      check_provenance(request, host_);
      if (client_.surplus) return start(request, /*is_last=*/true);
      if (const auto refusal = exchange_->admit(request)) {
        closing_ = true;
        send(*refusal);
        return true;
      }
      enter(Phase::body);
      if (runtime::equal_ignoring_case(request.header("Expect"), "100-continue")) {
        output_.back() += "HTTP/1.1 100 Continue\r\n\r\n";
      }
      return true;
    }
    return start(request, !request.keep_alive);
  }

  void open_exchange(const Request& head) {
    for (auto api = apis_.begin(); !exchange_; ++api)
      exchange_ = (*api)(head, host_, client_, dispatcher_);
    if (hung_up_) exchange_->hang_up();
  }

  bool start(const Request& request, bool is_last) {
    closing_ = is_last;
    enter(Phase::running);
    exchange_->start(request);
    reader_.reset();
    return true;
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

  bool run() {
    const auto response = exchange_->take_response();
    if (response) send(*response);
    return response.has_value();
  }

  void send(const Response& response) {
    if (response.endless) closing_ = true;
    if (!streaming_) output_.back() += head_of(response, !closing_);
    if (!head_only_) output_.back() += response.body;
    streaming_ = response.endless && !head_only_;
    if (!streaming_) enter(Phase::idle);
  }

  std::vector<Api> apis_;
  gateway::Client client_;
  gateway::Host& host_;
  gateway::Dispatcher& dispatcher_;
  std::unique_ptr<Exchange> exchange_;  ///< Of the latest request.
  gateway::ByteQueue input_;
  gateway::ByteQueue output_;
  std::optional<Reader> reader_;

  Phase phase_ = Phase::idle;
  const Steady::time_point opened_ = host_.now();
  Steady::time_point since_ = opened_;
  Steady::time_point last_input_;

  bool streaming_ = false;  ///< The head of an endless response has been sent.
  bool head_only_ = false;
  bool hung_up_ = false;
  bool closing_ = false;  ///< No further request will be read.
};

}  // namespace

gateway::WireProtocol wire_protocol(const std::vector<Api>& apis) {
  return {"http",
          [apis](gateway::Client client, gateway::Host& host, gateway::Dispatcher& dispatcher) {
            return std::make_unique<HttpSession>(apis, std::move(client), host, dispatcher);
          },
          [](std::string_view why) {
            const Response response = respond({503, "UNAVAILABLE", std::string{why}});
            return head_of(response, false) + response.body;
          }};
}

}  // namespace muster::web
