#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace muster::runtime {

/// Stored and sent by number: append only.
enum class ErrorCode : std::uint8_t {
  invalid,        ///< ERR: the request breaks a rule of its own.
  bad_id,         ///< BADID: not shaped like a job id.
  no_job,         ///< NOJOB
  too_late,       ///< TOOLATE: half the TTL has passed.
  max_length,     ///< MAXLEN
  paused,         ///< PAUSED
  no_replicas,    ///< NOREPL
  stale,          ///< STALE: not the job's current lease.
  too_big,        ///< TOOBIG
  no_space,       ///< NOSPACE
  unavailable,    ///< UNAVAILABLE: certainly not applied.
  unknown,        ///< UNKNOWN: may have been applied.
  cancelled,      ///< CANCELLED: the job was cancelled under this lease.
  suspended,      ///< SUSPENDED: the task now waits, and its lease has ended.
  conflict,       ///< CONFLICT: that name is another kind of step's, or ONCE forbids an add.
  out_of_range,   ///< OUTOFRANGE: past a topic's retention.
  no_auth,        ///< NOAUTH
  no_permission,  ///< NOPERM
};

struct Error {
  ErrorCode code{};
  std::string message;  ///< For people. It may quote a user's bytes, so escape it for display.
};

inline Error no_space_error() {
  return {ErrorCode::no_space, "the disk is nearly full; jobs can be finished but not added"};
}

inline Error bare_id_error() {
  return {ErrorCode::invalid, "this needs a lease token, <job id>:<fence>, not a bare id"};
}

/// The code's name on the wire, such as "STALE".
std::string_view name(ErrorCode code);
/// The code with that name on the wire; `invalid` for any other.
ErrorCode parse_error_code(std::string_view text);

/// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() { return std::get<0>(state_); }
  T* operator->() { return &std::get<0>(state_); }
  Error& error() { return std::get<1>(state_); }

 private:
  std::variant<T, Error> state_;
};

}  // namespace muster::runtime
