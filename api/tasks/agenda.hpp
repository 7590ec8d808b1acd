#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/tasks/step_link.hpp"

namespace muster::detail {

/// Something that one of a handler's threads is blocked on.
struct Call {
  enum class Kind : std::uint8_t {
    value,
    checkpoint,
    failure,
    wait,
    requests,  ///< What no exchange carries, such as spawns.
    replay,    ///< It has its answer from the record, and waits for its turn.
    start,     ///< An action needs the lease.
    flush,     ///< Until the writes are stored.
    end,       ///< The handler has ended, and its outcome needs the lease.
  };
  enum class Stage : std::uint8_t {
    unsent,
    in_flight,
    open,      ///< A wait that the shard has heard of.
    answered,  ///< It waits for its turn.
    done,
  };

  Kind kind{};
  Stage stage = Stage::unsent;

  // What it asks, by its kind.
  std::string name;
  std::string value;
  std::optional<runtime::Millis> took;  ///< How long a step's action ran.
  runtime::FailStep failure;
  runtime::WaitFor wait;
  std::optional<runtime::Millis> due;  ///< Of a sleep or a retry, once the shard has said.
  std::vector<StepRequest> requests;

  // Its answer.
  runtime::StepEntry entry;
  std::vector<runtime::Reply> replies;
  std::optional<runtime::Error> refusal;

  /// Whether it records how an action or a loop's turn has ended.
  [[nodiscard]] bool is_result() const { return kind <= Kind::failure; }
};

/// The calls that a handler is blocked on. It makes exchanges of them, and gives them their
/// answers. It does no I/O, and is not thread-safe.
class Agenda {
 public:
  void add(Call& call) { calls_.push_back(&call); }
  void remove(Call& call) { std::erase(calls_, &call); }
  /// Oldest first.
  [[nodiscard]] const std::vector<Call*>& calls() const { return calls_; }

  /// Has the next exchange record the task's version.
  void add_version(std::uint32_t version) { version_ = version; }
  [[nodiscard]] bool has_version() const { return version_.has_value(); }

  [[nodiscard]] Call* oldest_blocked() const;
  [[nodiscard]] Call* oldest_unsent(Call::Kind kind) const;
  /// The answered call with the lowest order.
  [[nodiscard]] Call* next_answer() const;
  [[nodiscard]] bool has_results() const;
  [[nodiscard]] bool has_waits() const;
  /// Whether the handler does nothing here but wait.
  [[nodiscard]] bool has_only_waits() const;
  /// Whether all its waits are sleeps that are only beginning, and that are longer than `time`.
  [[nodiscard]] bool sleeps_longer_than(runtime::Millis time) const;
  /// Whether there is something new, which cannot be done without the lease.
  [[nodiscard]] bool needs_lease() const;

  // These two put calls in flight, until `landed`, `recall` or `refuse`.

  /// As many as fit.
  void add_results_to(runtime::Exchange& exchange);
  /// Of the timers whose time is known, only the earliest.
  void add_waits_to(runtime::Exchange& exchange);

  /// The exchange was applied. Returns whether it answered a wait.
  bool landed(runtime::Exchange& exchange, std::vector<runtime::StepEntry> entries);
  /// It was not applied, and its calls are to be sent again.
  void recall(runtime::Exchange& exchange);
  /// Returns whether any call was in flight.
  bool refuse(const runtime::Error& refusal);
  /// Gives a wait its entry. Returns whether that ends the wait.
  bool answer_wait(runtime::StepEntry entry);

 private:
  [[nodiscard]] Call* in_flight(const std::string& name) const;
  /// Values are moved into an exchange, and back.
  void take_values_from(runtime::Exchange& exchange);

  std::vector<Call*> calls_;
  std::optional<std::uint32_t> version_;
};

}  // namespace muster::detail
