#pragma once

// The SQS and SNS APIs, as the HTTP gateway sees them. docs/sqs.md describes them.

#include <memory>
#include <optional>
#include <vector>

#include "gateways/server/dispatcher.hpp"
#include "gateways/web/message.hpp"

namespace muster::sqs {

/// Whether a request is for these APIs. It needs no body.
bool is_addressed(const http::Request& request);

/// One request, from its head to its response, with no socket.
class Exchange {
 public:
  Exchange(const http::Request& head, const resp::Host& host, const resp::Client& client,
           resp::Dispatcher& dispatcher);
  /// Ends its waiting, and releases the messages of which no byte was sent.
  ~Exchange();
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// The response, if the head is enough to refuse the request.
  [[nodiscard]] std::optional<http::Response> admit(const http::Request& head);
  /// A problem of the HTTP gateway's, as the client's protocol has it.
  [[nodiscard]] http::Response refusal(const http::Problem& problem) const;

  void start(const http::Request& request);
  /// The response, once, when there is one.
  [[nodiscard]] std::optional<http::Response> take_response();

  // Events, as for `resp::Session`.
  void complete(actors::CallId call, std::vector<runtime::Reply> replies);
  void hang_up();
  void drain();
  void sent();

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace muster::sqs
