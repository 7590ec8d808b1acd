#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "muster/supervisors/actor_ref.hpp"

namespace muster::supervisors {

enum class Refusal {
  invalid_spec,
  start_failed,
  already_started,
  already_present,
  not_found,
  running,
  restarting,
  unsupported,      ///< A call for static supervisors made on a dynamic one, or the reverse.
  supervisor_down,  ///< It ended before it had served the call.
};

[[nodiscard]] std::string_view to_string(Refusal refusal);

struct Failure {
  Refusal refusal = Refusal::supervisor_down;
  /// The entry at fault. When a nested supervisor fails to start, the child that caused it.
  std::string path;
  std::string reason;
  /// For `already_started`, the child that runs.
  ActorRef actor;

  /// "PATH: REASON", for people.
  [[nodiscard]] std::string message() const;
};

/// A value, or the reason why there is none.
template <class T = std::monostate>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : outcome_(std::move(value)) {}
  Result(Failure failure) : outcome_(std::move(failure)) {}

  explicit operator bool() const { return outcome_.index() == 0; }
  T& operator*() { return std::get<0>(outcome_); }
  const T& operator*() const { return std::get<0>(outcome_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] const Failure& failure() const { return std::get<1>(outcome_); }

 private:
  std::variant<T, Failure> outcome_;
};

}  // namespace muster::supervisors
