#pragma once

// Actors for the tests to supervise, and systems to run them in. Only stage.cpp includes CAF.

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "muster/supervisors/registry.hpp"
#include "muster/supervisors/supervisor.hpp"

namespace muster::supervisors::test {

using Lines = std::vector<std::string>;

inline constexpr ChildSettings temporary{.restart = Restart::temporary};
inline constexpr SupervisorSettings roomy{.intensity = 100};

/// How an actor is told to end.
enum class End { normal, shutdown, shutdown_with_detail, crash, exception };

/// How a scripted child behaves. Its start function reads this afresh each time.
struct Script {
  enum class Start { succeeds, fails, throws, is_ignored, exits_at_once };
  Start start = Start::succeeds;
  /// If set, it reports ready this long after it is spawned.
  std::optional<Duration> ready_after;
  /// How long it takes to exit once asked.
  Duration drains_for{0};
  End stops_with = End::shutdown;
  /// It unlinks itself from its supervisor.
  bool cuts_links = false;
};

/// One tree of real actors on CAF's deterministic scheduler, with a clock that only `advance`
/// moves. Every call here returns once no actor has anything left to do.
class Stage {
 public:
  Stage();
  ~Stage();

  /// A worker that follows `scripts[ID]`, and writes "+ID" to the trace when it starts, "?ID" when
  /// asked to stop and "-ID" when it is gone. A dynamic one goes by its argument instead.
  ChildSpec child(const std::string& id, ChildSettings settings = {});

  /// Starts the tree; `started` and `ended` say how that goes.
  void boot(SupervisorSpec spec);
  void settle();
  void advance(Duration time);
  void stop();

  /// Makes the actor at `path` end by itself.
  void end(const std::string& path, End how);
  void crash(const std::string& path) { end(path, End::crash); }
  void kill(const std::string& path);
  /// The same as `end`, without letting anything run yet.
  static void tell(const ActorRef& actor, End how);
  /// An actor that no supervisor knows.
  ActorRef stranger();
  void link(const ActorRef& one, const ActorRef& other);
  void send_down_message(const ActorRef& about, const ActorRef& to);

  /// The trace since it was last taken, as one line.
  std::string trace();
  /// The events since they were last taken, each as "TYPE PATH: REASON".
  Lines events();
  [[nodiscard]] ActorRef actor(const std::string& path) const { return registry->find(path); }
  /// "ID:STATE" for each child of the supervisor at `path`.
  [[nodiscard]] std::string states(const std::string& path = "") const;

  /// Makes a call on `root`, or on `target`, and gives its answer. Throws if there is none yet.
  Result<ActorRef> start_child(ChildSpec spec, const std::string& target = "");
  Result<ActorRef> start_dynamic(const std::string& argument);
  Result<> terminate_child(const std::string& id);
  Result<> terminate_child(const ActorRef& actor);
  Result<ActorRef> restart_child(const std::string& id);
  Result<> delete_child(const std::string& id, const std::string& target = "");
  std::vector<ChildInfo> which_children();
  ChildCounts count_children();

  std::map<std::string, Script> scripts;
  /// The context of each child's latest start.
  std::map<std::string, std::shared_ptr<ChildContext>> contexts;
  double random = 0;

  const std::shared_ptr<Registry> registry = std::make_shared<Registry>();
  Supervisor root;
  std::optional<Result<>> started;
  std::optional<Exit> ended;

 private:
  template <class T, class Call>
  Result<T> answer(Call call);

  struct System;
  std::unique_ptr<System> system_;
  std::string trace_;
  Lines events_;
};

/// "ok", or the name of the refusal.
template <class T>
std::string verdict(const Result<T>& result) {
  return std::string{result ? "ok" : to_string(result.failure().refusal)};
}

/// An actor system with real threads and the real clock.
class LiveSystem {
 public:
  LiveSystem();
  ~LiveSystem();
  caf::actor_system& get();

 private:
  struct System;
  std::unique_ptr<System> system_;
};

/// Starts an actor that does nothing.
Started start_idle(const ChildContext& context);
/// Starts a detached actor that reports ready, and is then stuck until `release` is.
StartFunction start_stuck(std::shared_future<void> release);

/// Polls `condition` for up to a minute, and says whether it came true.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

}  // namespace muster::supervisors::test
