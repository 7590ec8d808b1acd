#pragma once

#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>

#include "actors/broker.hpp"
#include "actors/pool/coordinator.hpp"
#include "actors/pool/handler_thread.hpp"
#include "actors/pool/inbox.hpp"
#include "actors/pool/options.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::actors {

/// What a lease actor is told.
namespace to_lease {

struct WorkerReady {
  std::shared_ptr<HandlerThread> thread;
  std::optional<std::uint64_t> keeper;
};
struct WorkerLeaving {};
struct WorkerLost {
  std::string reason;
};
struct Returned {
  std::shared_ptr<Attempt> attempt;
  Outcome outcome;
  std::optional<StopReason> stopped;
  bool last = false;
};
struct Answered {
  CallId call{};
  runtime::Reply reply;
};
/// Progress, the coordinator or the clock has moved. The promise is dropped once the lease has
/// acted on it.
struct Look {
  std::optional<std::promise<void>> seen;
};

using Event = std::variant<WorkerReady, WorkerLeaving, WorkerLost, Returned, Answered, Look>;

}  // namespace to_lease

using LeaseInbox = Inbox<to_lease::Event>;

/// How long a `WorkerFactory` may take.
inline constexpr std::chrono::seconds worker_start_timeout{60};

/// What all the slots of a pool work with.
struct SlotSettings {
  PoolOptions options;
  std::shared_ptr<const WorkerFactory> make_worker;
  std::shared_ptr<Broker> broker;
  std::shared_ptr<const Clock> clock;
  std::shared_ptr<Coordinator> coordinator = std::make_shared<Coordinator>(options);
  std::shared_ptr<Stragglers> stragglers = std::make_shared<Stragglers>();
};

/// Starts the two actors that run one job at a time, and introduces them to each other.
class Slot {
 public:
  Slot(std::shared_ptr<const SlotSettings> settings, std::uint32_t number)
      : settings_(std::move(settings)), number_(number) {}

  supervisors::Started start_lease(const supervisors::ChildContext& context);
  /// The worker serves the lease that was started last, and must be restarted with it.
  supervisors::Started start_worker(const supervisors::ChildContext& context);

  /// The inbox of the lease that was started last, if any.
  [[nodiscard]] std::shared_ptr<LeaseInbox> lease() const;

 private:
  const std::shared_ptr<const SlotSettings> settings_;
  const std::uint32_t number_;
  mutable std::mutex mutex_;
  std::shared_ptr<LeaseInbox> lease_;
  /// The lease has been started, later than the pool's first start, and its worker not yet.
  bool rebuilding_ = false;
};

}  // namespace muster::actors
