#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "api/durable/hosting.hpp"
#include "runtime/model/actor.hpp"

namespace muster::detail::durable {

/// One run of the handler of one message, and what that has asked for. Thread-safe.
class Turn : public Context {
 public:
  Turn(const Context& job, const Hosting& hosting) : Context(job), hosting_(hosting) {}

  [[nodiscard]] std::string find_queue(const std::type_info& type, std::string_view declared) const;
  void tell(runtime::NewJob message) const;
  [[nodiscard]] std::string ask(runtime::NewJob message);
  /// Without a `timer`, it cancels that of the name.
  void change_timer(std::string_view name, std::optional<runtime::ActorChange::Timer> timer);
  /// `blank` is the encoded state of a new actor.
  void forget(std::string blank);

  [[nodiscard]] Journal& journal() const;
  /// Once the handler has returned: its timers, and whether it has forgotten its state.
  [[nodiscard]] runtime::ActorChange take_change();
  /// What `forget` was given, if it was called.
  [[nodiscard]] const std::optional<std::string>& blank() const { return blank_; }

  /// Throws `Error` in a step or a loop, which a later run of the handler would skip.
  void require_outside_steps(std::string_view what) const;

 private:
  [[nodiscard]] std::string name_of_ask(const runtime::NewJob& message);

  const Hosting& hosting_;
  std::mutex mutex_;
  std::map<std::string, std::uint32_t> asks_;  ///< How many so far, of those that are alike.
  std::map<std::string, std::optional<runtime::ActorChange::Timer>> timers_;
  std::optional<std::string> blank_;
};

}  // namespace muster::detail::durable
