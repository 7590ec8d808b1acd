#pragma once

// One connection's requests, from their plans to their answers, in any protocol.
//
// To the client they seem to run one after another, yet many are in flight at once, which is what
// lets one sync serve them all. The broker applies writes in order, and a read sees the writes
// before it, but it may see later ones too. So:
//
//   - anything may start behind writes;
//   - only reads may start behind a read;
//   - nothing starts behind a fetch, which both reads and writes, or behind a wait.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "gateways/auth/guard.hpp"
#include "gateways/server/dispatcher.hpp"
#include "gateways/server/plan.hpp"

namespace muster::gateway {

struct Arrival {
  Plan plan;
  std::size_t bytes = 0;  ///< That the request takes in memory.
  std::size_t burst = 1;  ///< How many have come, if those behind it are like it.
};

/// A protocol's end of a pipeline, which brings the requests and takes their answers.
class Frontend : public protocol::Recipient {
 public:
  virtual std::optional<Arrival> next_request() = 0;
  /// Nothing is answered or started until some output has been sent.
  [[nodiscard]] virtual bool output_full() const = 0;
  /// The next answer has about so many bytes of payload, and grants these jobs. The frontend must
  /// release them if it sends none of it.
  virtual void expect_answer(std::size_t bytes, std::vector<runtime::JobRef> granted) = 0;

 protected:
  ~Frontend() = default;
};

class Pipeline {
 public:
  Pipeline(Frontend& frontend, Client& client, Host& host, Dispatcher& dispatcher)
      : frontend_(frontend), client_(client), host_(host), dispatcher_(dispatcher) {}
  /// Ends its waiting, and releases the jobs that it has not passed on.
  ~Pipeline();
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  /// For `Frontend::next_request`: the plan for a request, as far as the client's token allows.
  Plan plan(protocol::ParsedRequest request, const Planner& planner) {
    return guard_.admit(std::move(request), planner, host_, client_);
  }

  /// Whether its first operation may take for ever.
  static bool waits(const Plan& plan) { return access_of(plan) == Access::wait; }

  // Events, as for `Session`.
  void hang_up();
  void drain();
  void complete(actors::CallId call, std::vector<runtime::Reply> replies);
  /// No further request will start.
  void close() { closing_ = true; }
  /// The latest request, if it is a fetch, waits no longer for a job.
  void cut_fetch_short();

  /// Answers and starts what it can. Returns true if it stopped only to give others their turn.
  bool advance();

  [[nodiscard]] bool hung_up() const { return hung_up_; }
  [[nodiscard]] bool closing() const { return closing_; }
  [[nodiscard]] bool finished() const { return closing_ && running_.empty(); }
  /// It has a request that has yet to start.
  [[nodiscard]] bool has_next() const { return next_.has_value(); }
  /// That request waits for room in the gateway.
  [[nodiscard]] bool at_gate() const { return at_gate_; }
  /// Nothing starts until the last running request is answered.
  [[nodiscard]] bool held_back() const { return held_back_; }
  [[nodiscard]] std::size_t buffered() const { return (next_ ? next_->bytes : 0) + buffered_; }

 private:
  enum class Access : std::uint8_t {
    none,
    write,
    read,
    large_read,  ///< Its reply may have many megabytes, as may those of the next two.
    fetch,       ///< One that does not wait.
    wait,        ///< For a job to fetch, or to finish.
    sequel,      ///< A wait that follows the request's own change, and so is never refused.
  };

  /// A request that has been read, and has yet to start.
  struct Next {
    Plan plan;
    Access access{};
    std::optional<Gate> gate;
    std::size_t bytes = 0;
  };

  /// A request that has started, and has yet to be answered.
  struct Running {
    Plan plan;  ///< Without its operations.
    Access access{};
    std::size_t operations = 0;
    std::size_t bytes = 0;
    std::size_t buffered = 0;
  };

  /// One call to the broker. The running requests use up its replies in order.
  struct Batch {
    actors::CallId call{};
    std::optional<std::vector<runtime::Reply>> replies;
    std::size_t used = 0;
    std::size_t buffered = 0;
  };

  static Access access_of(const Plan& plan);
  static std::optional<Gate> gate_of(const Plan& plan, Access access, std::size_t bytes);

  bool read_next();
  [[nodiscard]] bool may_start(Access access) const;
  bool pass_gate(Next& next);
  void start(Next& next);
  void submit_gathered();
  void stop_waiting();

  void answer_in_order();
  bool answer(Running& request);
  void answer_with_replies(Running& request, Batch& batch, Responder& response);
  bool answer_cut_short(const runtime::Reply& reply);

  Frontend& frontend_;
  Client& client_;
  Host& host_;
  Dispatcher& dispatcher_;

  Guard guard_;
  struct {
    std::size_t bytes = 0;
    std::size_t burst = 1;
  } latest_;  ///< Of the latest `Arrival`.
  std::optional<Next> next_;

  std::deque<Running> running_;
  std::vector<runtime::Operation> gathered_;  ///< Of the latest requests; not yet a batch.
  Loads gathered_loads_{};
  std::deque<Batch> batches_;
  std::size_t buffered_ = 0;  ///< By the running requests and the batches.
  std::size_t running_bytes_ = 0;
  std::size_t running_reads_ = 0;
  std::size_t running_large_reads_ = 0;
  /// Of the latest fetch or large read. The next is likely to be as large.
  std::size_t expected_reply_bytes_ = 0;
  bool at_gate_ = false;
  bool held_back_ = false;

  bool hung_up_ = false;
  bool draining_ = false;
  bool closing_ = false;
};

}  // namespace muster::gateway
