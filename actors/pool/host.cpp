#include "actors/pool/host.hpp"

#include <atomic>
#include <stdexcept>

#include "actors/system.hpp"
#include "muster/supervisors/root.hpp"

namespace muster::actors {
namespace {

supervisors::Root start_root(caf::actor_system& system, const std::vector<Pool>& pools,
                             std::function<void(const supervisors::Exit&)> on_end) {
  std::vector<supervisors::ChildSpec> children;
  children.reserve(pools.size());
  for (const Pool& pool : pools) children.push_back(pool.spec());
  auto root = supervisors::Root::start(
      system, supervisors::one_for_one(std::move(children), {.stop_together = true}),
      {.name = "pools", .on_event = log_event, .on_end = std::move(on_end)});
  if (!root) throw std::runtime_error{root.failure().message()};
  return std::move(*root);
}

}  // namespace

struct PoolHost::Impl {
  Impl(std::vector<Pool> all, std::function<void()> on_failure)
      : pools(std::move(all)),
        root(start_root(*system, pools, [this, on_failure = std::move(on_failure)](const auto&) {
          if (!stopping && on_failure) on_failure();
        })) {}

  std::vector<Pool> pools;
  std::atomic<bool> stopping = false;
  std::shared_ptr<caf::actor_system> system = make_actor_system();
  supervisors::Root root;
};

PoolHost::PoolHost(std::vector<Pool> pools, std::function<void()> on_failure)
    : impl_(std::make_unique<Impl>(std::move(pools), std::move(on_failure))) {}

PoolHost::~PoolHost() { stop(); }

void PoolHost::stop() {
  impl_->stopping = true;
  impl_->root.stop();
  for (const Pool& pool : impl_->pools) pool.await_handlers();
}

}  // namespace muster::actors
