#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/pool/inbox.hpp"
#include "actors/threads/executor.hpp"
#include "api/durable/hosting.hpp"
#include "api/durable/leased_run.hpp"
#include "muster/supervisors/supervisor.hpp"

namespace muster::detail::durable {

/// Work for one life of a host actor, from any thread.
using HostInbox = actors::Inbox<std::function<void()>>;

/// A host's activations, by key: it starts them, and decides which leave memory. It belongs to the
/// host actor.
class Activations {
 public:
  Activations(std::shared_ptr<const Hosting> hosting, std::shared_ptr<HostInbox> inbox,
              supervisors::Supervisor supervisor, actors::Executor& executor)
      : hosting_(std::move(hosting)),
        inbox_(std::move(inbox)),
        supervisor_(std::move(supervisor)),
        executor_(executor) {}

  /// Gives the run to the activation of its key, which it starts if need be.
  void assign(const std::shared_ptr<LeasedRun>& run);
  /// The run is over and reported. If a finish was refused, what is in memory is `stale`.
  void settled(const std::shared_ptr<LeasedRun>& run, bool stale);
  /// The run's handler will not stop, so its actor gets another activation.
  void abandon(const LeasedRun& run);

  /// Passivates the idle ones that are past a bound. Returns when to call it again.
  std::optional<runtime::Instant> trim();
  /// Abandons those whose `on_passivate` does not return. Returns when to call it again.
  std::optional<runtime::Instant> watch_hooks();
  /// Passivates the idle ones that belong to another of these hosts.
  void keep_own(const std::vector<std::uint64_t>& keepers);
  void passivate_idle();

  [[nodiscard]] bool empty() const { return by_key_.empty(); }
  /// How many threads are held by abandoned activations, and have not been made up for.
  [[nodiscard]] std::size_t lost_threads() const { return lost_threads_; }

 private:
  struct Entry;
  using EntryPtr = std::shared_ptr<Entry>;
  using Runs = std::vector<std::shared_ptr<LeasedRun>>;

  struct Entry {
    std::string key;
    supervisors::ActorRef actor;  ///< Empty while it starts.
    Runs given;
    Runs waiting;  ///< For it to start, or to leave and be started again.
    std::size_t bytes = 0;
    bool leaving = false;
    bool gone = false;  ///< It has exited, or has been abandoned.
    runtime::Instant idle_since;
    std::optional<std::list<EntryPtr>::iterator> among_idle;
  };

  void start(const EntryPtr& entry, std::string label);
  void started(const EntryPtr& entry, const supervisors::Result<supervisors::ActorRef>& result);
  void abandon(const EntryPtr& entry, std::string_view culprit);
  [[nodiscard]] bool replace_thread();
  /// Forgets it, unless that is done, and finds its waiting runs a successor.
  void replace(const EntryPtr& entry);
  /// Gives it its waiting runs if it can take them, and keeps its place among the idle.
  void update(const EntryPtr& entry);
  void passivate(const EntryPtr& entry);
  /// It no longer counts against the bounds.
  void mark_leaving(const EntryPtr& entry);

  const std::shared_ptr<const Hosting> hosting_;
  const std::shared_ptr<HostInbox> inbox_;
  const supervisors::Supervisor supervisor_;
  actors::Executor& executor_;

  std::unordered_map<std::string, EntryPtr> by_key_;
  std::list<EntryPtr> idle_;                                    ///< The longest idle first.
  std::deque<std::pair<runtime::Instant, EntryPtr>> in_hooks_;  ///< With their deadlines, in order.
  std::size_t active_ = 0;
  std::size_t bytes_ = 0;
  std::size_t abandoned_ = 0;  ///< That still hold threads, which have been made up for.
  std::size_t lost_threads_ = 0;
};

}  // namespace muster::detail::durable
