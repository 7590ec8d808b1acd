#pragma once

#include <map>

#include "tests/runtime/simulation/node.hpp"

namespace muster::simulation {

inline bool is(const Reply& reply, ErrorCode code) {
  const auto* error = std::get_if<Error>(&reply);
  return error != nullptr && error->code == code;
}

inline bool timed_out(const Reply& reply) {
  return is(reply, ErrorCode::unavailable) || is(reply, ErrorCode::unknown);
}

inline bool failed(const Reply& reply) { return std::holds_alternative<Error>(reply); }

/// Whether the answer promises that nothing was changed.
inline bool refused(const Reply& reply) { return failed(reply) && !is(reply, ErrorCode::unknown); }

/// Every client asks through this. It checks that each operation is answered once and in time.
class Caller {
 public:
  using Then = std::function<void(const Reply&)>;
  /// The errors that an operation has reason to get, beside UNAVAILABLE and UNKNOWN.
  using Excuses = std::vector<ErrorCode>;

  Caller(World& world, const Plan& plan, const Network& network)
      : world_(world), plan_(plan), network_(network) {}

  void ask(Node& node, Operation operation, Excuses excuses = {}, Then then = {});
  /// Whether an operation is unanswered, other than those that died with their node.
  [[nodiscard]] bool waiting() const;

 private:
  [[nodiscard]] Micros time_allowed(const Operation& operation) const;

  World& world_;
  const Plan& plan_;
  const Network& network_;
  std::uint64_t asked_ = 0;
  /// By number: the node, and which of its lives.
  std::map<std::uint64_t, std::pair<Node*, std::uint64_t>> unanswered_;
};

}  // namespace muster::simulation
