#include "actors/pool/scaler.hpp"

#include <spdlog/spdlog.h>

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <set>

#include "muster/supervisors/reasons.hpp"
#include "muster/supervisors/registry.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {
namespace {

using NewsAtom = caf::atom_constant<caf::atom("news")>;
using ReviewAtom = caf::atom_constant<caf::atom("review")>;

/// It awaits no answer to a change: the supervisor serves calls in order, and a slot that is added
/// cannot fail to start, since it retries its worker by itself.
class ScalerActor : public caf::event_based_actor {
 public:
  ScalerActor(caf::actor_config& config, std::shared_ptr<const SlotSettings> settings,
              SlotSpecs specs, supervisors::Supervisor pool)
      : event_based_actor(config),
        settings_(std::move(settings)),
        specs_(std::move(specs)),
        pool_(std::move(pool)) {}

  caf::behavior make_behavior() override {
    supervisors::keep_exception_text(*this);
    inbox_->open(
        [self = caf::actor_cast<caf::actor>(this)] { caf::anon_send(self, NewsAtom::value); });
    settings_->coordinator->watch([inbox = inbox_] { inbox->post({}); });
    // An earlier life of this actor may have added slots.
    pool_.which_children([inbox = inbox_](supervisors::Result<Children> children) {
      if (children) inbox->post(std::move(*children));
    });
    delayed_send(this, settings_->options.pace.shrink, ReviewAtom::value);
    return {[this](NewsAtom) {
              for (const auto& children : inbox_->take()) {
                if (children) learn(*children);
              }
              if (knows_slots_) scale();
            },
            [this](ReviewAtom) {
              settings_->coordinator->review();
              delayed_send(this, settings_->options.pace.shrink, ReviewAtom::value);
            }};
  }

  void on_exit() override {
    inbox_->close();
    specs_ = nullptr;
    pool_ = {};
    settings_.reset();
  }

 private:
  using Children = std::vector<supervisors::ChildInfo>;

  void learn(const Children& children) {
    for (const supervisors::ChildInfo& child : children) slots_.insert(child.id);
    slots_.erase("scaler");
    knows_slots_ = true;
  }

  void scale() {
    const PoolOptions& options = settings_->options;
    Coordinator& coordinator = *settings_->coordinator;
    const std::size_t before = slots_.size();
    const std::uint32_t wanted = coordinator.size();
    for (std::uint32_t number = options.concurrency; number < options.most_slots(); ++number) {
      const std::string id = slot_id(number);
      if (number < wanted) {
        if (slots_.insert(id).second) pool_.start_child(specs_(number), nullptr);
      } else if (slots_.contains(id) && coordinator.dismiss(number)) {
        slots_.erase(id);
        pool_.terminate_child(id, nullptr);
        pool_.delete_child(id, nullptr);
      }
    }
    if (slots_.size() == before) return;
    spdlog::info("pool={} {} to {}", runtime::printable(options.name),
                 slots_.size() > before ? "grows" : "shrinks",
                 runtime::counted(slots_.size(), "slot", "slots"));
  }

  std::shared_ptr<const SlotSettings> settings_;
  SlotSpecs specs_;
  supervisors::Supervisor pool_;
  /// An empty event is a reason to look at the coordinator.
  std::shared_ptr<Inbox<std::optional<Children>>> inbox_ =
      std::make_shared<Inbox<std::optional<Children>>>();
  std::set<std::string> slots_;
  bool knows_slots_ = false;
};

}  // namespace

supervisors::ChildSpec scaler_spec(std::shared_ptr<const SlotSettings> settings, SlotSpecs slots) {
  using namespace std::chrono_literals;
  const auto start = [settings = std::move(settings), slots = std::move(slots)](
                         const supervisors::ChildContext& at) -> supervisors::Started {
    const std::string pool = at.path.substr(0, at.path.rfind('/'));
    return at.system.spawn<ScalerActor>(settings, slots, at.registry->find_supervisor(pool));
  };
  return supervisors::worker(
      "scaler", start,
      {.backoff = supervisors::Backoff{.min = 100ms, .max = 5s, .prompt_restarts = 3},
       .spends_budget = false});
}

}  // namespace muster::actors
