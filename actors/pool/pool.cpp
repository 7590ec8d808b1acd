#include "actors/pool/pool.hpp"

#include <algorithm>
#include <stdexcept>

#include "actors/pool/outcome.hpp"
#include "actors/pool/scaler.hpp"
#include "actors/pool/slot.hpp"
#include "runtime/model/glob.hpp"

namespace muster::actors {
namespace {

using namespace std::chrono_literals;
using supervisors::ChildContext;
using supervisors::ChildSpec;

ChildSpec slot_spec(std::uint32_t number, const std::shared_ptr<Slot>& slot,
                    const PoolOptions& options) {
  const auto start_lease = [slot](const ChildContext& at) { return slot->start_lease(at); };
  const auto start_worker = [slot](const ChildContext& at) { return slot->start_worker(at); };
  const supervisors::ChildSettings worker_settings{
      // It keeps both of these times itself, so the supervisor's kill is only a last resort.
      .shutdown = options.grace + options.abandon_after + 5s,
      .ready_within = worker_start_timeout,
      // A crash is its job's doing and costs that job an attempt, so a worker that got as far as
      // running comes back at once and for ever. Only one that cannot start is held back.
      .backoff =
          supervisors::Backoff{.min = 100ms, .max = 5s, .prompt_restarts = 1, .reset_after = 0ms},
      .spends_budget = false};

  // The lease is first, so that it outlives its worker, both in a crash and in a drain.
  return supervisors::supervisor(
      slot_id(number),
      supervisors::rest_for_one({supervisors::worker("lease", start_lease),
                                 supervisors::worker("worker", start_worker, worker_settings)},
                                {.intensity = 20, .period = 5s}),
      {.backoff = supervisors::Backoff{.min = 100ms, .max = 5s, .prompt_restarts = 3},
       .spends_budget = false});
}

}  // namespace

Pool::Pool(PoolOptions options, WorkerFactory make_worker, std::shared_ptr<Broker> broker,
           std::shared_ptr<const Clock> clock) {
  if (const auto broken = check(options)) throw std::invalid_argument{broken->message};
  settings_ = std::make_shared<SlotSettings>(
      SlotSettings{.options = std::move(options),
                   .make_worker = std::make_shared<WorkerFactory>(std::move(make_worker)),
                   .broker = std::move(broker),
                   .clock = std::move(clock)});
  for (std::uint32_t number = 0; number < settings_->options.most_slots(); ++number) {
    slots_.push_back(std::make_shared<Slot>(settings_, number));
  }
}

const PoolOptions& Pool::options() const { return settings_->options; }

runtime::WorkerReport Pool::report() const {
  const std::vector<std::string>& queues = options().queues;
  return {.name = name_of_worker(options().name),
          .queues = queues,
          .match = options().match && std::ranges::any_of(queues, runtime::is_glob),
          .slots = options().most_slots()};
}

std::uint32_t Pool::running() const { return settings_->coordinator->busy(); }

ChildSpec Pool::spec() const {
  const auto spec_of = [settings = settings_, slots = slots_](std::uint32_t number) {
    return slot_spec(number, slots[number], settings->options);
  };
  std::vector<ChildSpec> children;
  if (slots_.size() > options().concurrency) children.push_back(scaler_spec(settings_, spec_of));
  for (std::uint32_t number = 0; number < options().concurrency; ++number) {
    children.push_back(spec_of(number));
  }
  return supervisors::supervisor(
      options().name, supervisors::one_for_one(std::move(children), {.stop_together = true}),
      {.backoff = supervisors::Backoff{.min = 100ms, .max = 5s, .prompt_restarts = 3},
       .spends_budget = false});
}

void Pool::stop_fetching() const { settings_->coordinator->close(); }

void Pool::catch_up() const {
  for (const auto& slot : slots_) {
    const auto lease = slot->lease();
    if (!lease) continue;
    std::promise<void> seen;
    const auto dropped = seen.get_future();
    if (lease->post(to_lease::Look{std::move(seen)})) dropped.wait();
  }
}

void Pool::await_handlers() const { settings_->stragglers->await(); }

}  // namespace muster::actors
