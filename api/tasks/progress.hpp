#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {

/// A run's latest progress. Not thread-safe.
class Progress {
 public:
  void set(std::string_view text) {
    text_ = runtime::clip(text, runtime::limits::progress_bytes);
    held_.reset();
    unsent_ = true;
  }

  /// For what a replay reports on its way, when the job already shows something later. It is shown
  /// only if the task suspends before it is given another answer, as changed code may.
  void hold(std::string_view text) { held_ = runtime::clip(text, runtime::limits::progress_bytes); }
  void note_answer() { held_.reset(); }

  /// What an exchange should carry. One that suspends always has the text, because a heartbeat
  /// with an older one may have overtaken the exchange before.
  [[nodiscard]] std::optional<std::string> for_exchange(bool suspends) {
    if (suspends && held_) return held_;
    return std::exchange(unsent_, false) || suspends ? text_ : std::nullopt;
  }

 private:
  std::optional<std::string> text_;
  std::optional<std::string> held_;
  bool unsent_ = false;
};

}  // namespace muster::detail
