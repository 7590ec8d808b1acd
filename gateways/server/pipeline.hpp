#pragma once

// One connection's commands, from the bytes that arrive to the bytes to send, with no socket.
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
#include <string_view>
#include <vector>

#include "gateways/auth/guard.hpp"
#include "gateways/resp/parser.hpp"
#include "gateways/server/byte_queue.hpp"
#include "gateways/server/dispatcher.hpp"
#include "gateways/server/plan.hpp"
#include "gateways/server/session.hpp"

namespace muster::resp {

class Pipeline final : public Session {
 public:
  Pipeline(Client client, Host& host, Dispatcher& dispatcher);
  /// Ends its waiting, and releases the jobs of which no byte was sent.
  ~Pipeline() override;
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;

  void receive(std::string_view bytes) override;
  void hang_up() override;
  void drain() override;
  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override;
  void sent(std::size_t bytes) override;

  bool advance() override;

  [[nodiscard]] std::string_view output() const override { return output_.bytes(); }
  [[nodiscard]] bool output_full() const override;
  [[nodiscard]] bool wants_input() const override;
  [[nodiscard]] std::size_t buffered() const override;
  [[nodiscard]] bool hung_up() const override { return hung_up_; }
  [[nodiscard]] bool finished() const override {
    return closing_ && running_.empty() && output().empty();
  }
  [[nodiscard]] const Client& client() const override { return client_; }
  [[nodiscard]] Alarm alarm() const override {
    return closing_ || client_.credential ? std::nullopt : sign_in_by_;
  }
  /// Has it close unless its client signs in soon.
  void expect_sign_in();
  /// For a layer that signs its client in by itself, between commands.
  Client& client() { return client_; }

 private:
  enum class Access : std::uint8_t {
    none,
    write,
    read,
    large_read,  ///< Its reply may have many megabytes, as may those of the next two.
    fetch,       ///< One that does not wait.
    wait,        ///< For a job to fetch, or to finish.
  };

  /// A command that has been read, and has yet to start.
  struct Next {
    Plan plan;
    Access access{};
    std::size_t bytes = 0;
    std::optional<Gate> gate;
    std::size_t burst = 1;
  };

  /// A command that has started, and has yet to be answered.
  struct Running {
    std::function<void(Response&)> respond;
    Access access{};
    std::size_t operations = 0;
    std::size_t bytes = 0;
    std::size_t buffered = 0;
  };

  /// One call to the broker. The running commands use up its replies in order.
  struct Batch {
    actors::CallId call{};
    std::optional<std::vector<runtime::Reply>> replies;
    std::size_t used = 0;
    std::size_t buffered = 0;
  };

  /// Jobs whose reply is still wholly in the output.
  struct Unsent {
    std::uint64_t offset = 0;  ///< Of that reply, in all that the connection ever sends.
    std::vector<runtime::JobRef> tokens;
  };

  static Access access_of(const Plan& plan);
  static std::optional<Gate> gate_of(const Plan& plan, Access access, std::size_t bytes);

  bool read_next();
  std::optional<Plan> parse_next();
  [[nodiscard]] std::size_t burst() const;
  std::optional<Plan> refuse_additions();
  [[nodiscard]] bool may_start(Access access) const;
  bool pass_gate(Next& next);
  void start(Next next);
  void submit_gathered();
  void stop_waiting();

  void answer_in_order();
  bool answer(Running& command);
  void use_up(Batch& batch, std::span<runtime::Reply> replies, std::size_t bytes);
  bool answer_cut_short(const runtime::Reply& reply);
  Writer writer() { return {output_.back(), client_.protocol}; }

  Client client_;
  Host& host_;
  Dispatcher& dispatcher_;

  ByteQueue input_;
  Parser parser_;
  Guard guard_;
  Alarm sign_in_by_;
  std::size_t anonymous_commands_ = 0;
  std::optional<Next> next_;

  std::deque<Running> running_;
  std::vector<runtime::Operation> gathered_;  ///< Of the latest commands; not yet a batch.
  Tolls gathered_tolls_{};
  std::deque<Batch> batches_;
  std::size_t buffered_ = 0;  ///< By the running commands and the batches.
  std::size_t running_bytes_ = 0;
  std::size_t running_reads_ = 0;
  std::size_t running_large_reads_ = 0;
  /// Of the latest fetch or large read. The next is likely to be as large.
  std::size_t expected_reply_bytes_ = 0;
  bool at_gate_ = false;    ///< The next command waits for room in the gateway.
  bool held_back_ = false;  ///< Nothing starts until the last running command is answered.

  ByteQueue output_;
  std::uint64_t sent_ = 0;
  std::deque<Unsent> unsent_;

  bool hung_up_ = false;
  bool draining_ = false;
  bool closing_ = false;  ///< No further command will start.
};

}  // namespace muster::resp
