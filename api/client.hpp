#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>
#include <vector>

#include "actors/broker.hpp"
#include "api/tasks/step_link.hpp"
#include "api/translate.hpp"

namespace muster::detail {

namespace durable {
class Sender;
}  // namespace durable

/// Whether the same request may well succeed later.
inline bool is_outage(const runtime::Error& error) {
  return error.code == runtime::ErrorCode::unavailable || error.code == runtime::ErrorCode::unknown;
}

/// Blocking calls to a broker, which ride out a restart of the actors behind it. Thread-safe.
class Client {
 public:
  explicit Client(std::shared_ptr<actors::Broker> broker);

  /// A refusal is a reply like any other.
  std::vector<runtime::Reply> ask_all(const std::vector<runtime::Operation>& operations);

  /// Throws a refusal as `Error`. Returns nothing if the reply is `Nothing`.
  template <class Expected>
  std::optional<Expected> ask(runtime::Operation operation) {
    std::vector<runtime::Operation> operations;
    operations.push_back(std::move(operation));
    return expect<Expected>(std::move(ask_all(operations).front()));
  }

  /// In one round trip. Throws the first refusal as `Error`.
  std::vector<runtime::Added> add_all(std::vector<runtime::NewJob> jobs);

  /// Asks again after UNAVAILABLE and UNKNOWN, for however long that takes. Returns no replies once
  /// `stop` is set or the node has stopped.
  std::vector<runtime::Reply> insist(const std::vector<StepRequest>& requests,
                                     const std::stop_token& stop);

  /// The job once it has finished, or nothing after `timeout` of real time.
  std::optional<runtime::JobInfo> await(runtime::JobId id, std::optional<Duration> timeout);

  /// For calls that must not block.
  [[nodiscard]] actors::Broker& broker() const { return *broker_; }
  [[nodiscard]] const std::shared_ptr<durable::Sender>& sender() const { return sender_; }

  /// The node has stopped, so nothing is worth trying again.
  void close();
  /// Throws `Error` once it is closed.
  void require_open() const;

 private:
  template <class Expected>
  static std::optional<Expected> expect(runtime::Reply reply) {
    if (const auto* error = std::get_if<runtime::Error>(&reply)) throw to_public(*error);
    if (std::holds_alternative<runtime::Nothing>(reply)) return std::nullopt;
    return std::get<Expected>(std::move(reply));
  }

  const std::shared_ptr<actors::Broker> broker_;
  const std::shared_ptr<durable::Sender> sender_;
  std::atomic<bool> closed_ = false;
};

}  // namespace muster::detail
