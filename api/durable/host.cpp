#include "api/durable/host.hpp"

#include <algorithm>
#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <future>
#include <system_error>
#include <utility>

#include "actors/node/tree_view.hpp"
#include "actors/threads/batching_actor.hpp"
#include "api/durable/activation.hpp"
#include "api/durable/host_state.hpp"
#include "muster/supervisors/registry.hpp"

namespace muster::detail::durable {
namespace {

class HostActor final : public actors::BatchingActor {
 public:
  HostActor(caf::actor_config& config, const std::shared_ptr<const Hosting>& hosting,
            std::shared_ptr<HostInbox> inbox, supervisors::Supervisor activations,
            actors::Executor* executor)
      : BatchingActor(config),
        clock_(hosting->clock),
        inbox_(std::move(inbox)),
        state_(std::in_place, hosting, inbox_, std::move(activations), *executor) {}

  caf::behavior make_behavior() override {
    set_exit_handler([this](caf::exit_msg&) {
      state_->drain();
      settle();
    });
    inbox_->open(
        [self = caf::actor_cast<caf::actor>(this)] { caf::anon_send(self, SettleAtom::value); });
    settle_soon();
    return with_settling();
  }

  void on_exit() override {
    // So that the grants that are still in the inbox are handed back too.
    for (const auto& task : inbox_->close()) task();
    state_->last_will();
    state_.reset();
  }

  [[nodiscard]] const char* name() const override { return "host"; }

 private:
  void settle() override {
    // They live until the end, since `Host::catch_up` waits for its task to be destroyed.
    const auto tasks = inbox_->take();
    for (const auto& task : tasks) task();
    const runtime::Instant next = state_->advance();
    if (state_->is_drained()) return quit(supervisors::shutdown_reason());
    settle_by(next, clock_->now());
  }

  const std::shared_ptr<const actors::Clock> clock_;
  const std::shared_ptr<HostInbox> inbox_;
  std::optional<HostState> state_;
};

}  // namespace

struct Host::Shared {
  explicit Shared(Hosting given) : hosting(std::make_shared<const Hosting>(std::move(given))) {}

  const std::shared_ptr<const Hosting> hosting;
  std::optional<actors::Executor> executor{hosting->pool.concurrency};
  std::once_flag joined;
  std::mutex mutex;
  std::shared_ptr<HostInbox> inbox;  ///< Of the latest host actor.
};

Host::Host(Hosting hosting) {
  const Duration max_idle = hosting.options.max_idle;
  if (max_idle < Duration{0} || max_idle > actors::longest_stop) {
    throw Error{ErrorCode::invalid,
                "max_idle must be from 0 to " + runtime::format_duration(actors::longest_stop)};
  }
  try {
    shared_ = std::make_shared<Shared>(std::move(hosting));
  } catch (const std::system_error& error) {
    throw Error{ErrorCode::cannot_start, std::string{"the host has no threads: "} + error.what()};
  }
}

const std::string& Host::queue() const { return shared_->hosting->queue(); }

std::uint32_t Host::running() const {
  const Hosting& hosting = *shared_->hosting;
  return static_cast<std::uint32_t>(
      std::min<std::size_t>(hosting.in_hand->load(), hosting.pool.concurrency));
}

supervisors::ChildSpec Host::spec() const {
  using namespace std::chrono_literals;
  const auto start_host = [shared = shared_](const supervisors::ChildContext& at) {
    const std::string sibling = at.path.substr(0, at.path.rfind('/') + 1) + actors::activations_id;
    const std::lock_guard lock{shared->mutex};
    shared->inbox = std::make_shared<HostInbox>();
    return caf::actor{at.system.spawn<HostActor>(
        shared->hosting, shared->inbox, at.registry->find_supervisor(sibling), &*shared->executor)};
  };
  const actors::PoolOptions& pool = shared_->hosting->pool;
  // The host is last, so that it stops first, while its activations still run.
  return supervisors::supervisor(
      queue(),
      supervisors::one_for_all(
          {supervisors::supervisor(
               actors::activations_id,
               supervisors::dynamic(activation_spec(shared_->hosting, *shared_->executor))),
           supervisors::worker("host", start_host,
                               {.shutdown = pool.grace + pool.abandon_after + 5s})},
          {.intensity = 20, .period = 5s}),
      {.backoff = supervisors::Backoff{.min = 100ms, .max = 5s, .prompt_restarts = 3},
       .spends_budget = false});
}

void Host::catch_up() const {
  auto seen = std::make_shared<std::promise<void>>();
  const std::future<void> dropped = seen->get_future();
  {
    const std::lock_guard lock{shared_->mutex};
    if (!shared_->inbox || !shared_->inbox->post([seen = std::move(seen)] {})) return;
  }
  dropped.wait();
}

void Host::join() const {
  std::call_once(shared_->joined, [this] { shared_->executor.reset(); });
}

}  // namespace muster::detail::durable
