#include "api/durable/activation.hpp"

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <mutex>
#include <optional>
#include <utility>

#include "actors/threads/executor_actor.hpp"
#include "api/durable/instance.hpp"

namespace muster::detail::durable {
struct Passivate {
  std::function<void()> on_begin;
};
}  // namespace muster::detail::durable

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::shared_ptr<muster::detail::durable::LeasedRun>)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::detail::durable::Passivate)

namespace muster::detail::durable {
namespace {

bool is_kill(caf::mailbox_element& message) {
  const caf::type_erased_tuple& content = message.content();
  return content.match_elements<caf::exit_msg>() &&
         content.get_as<caf::exit_msg>(0).reason == caf::exit_reason::kill;
}

class Activation final : public actors::ExecutorActor {
 public:
  Activation(caf::actor_config& config, actors::Executor* executor,
             std::shared_ptr<const Hosting> hosting, std::string key)
      : ExecutorActor(config, *executor),
        instance_(std::in_place, std::move(hosting), std::move(key)) {}

  caf::behavior make_behavior() override {
    set_default_handler(caf::drop);
    return {[this](const std::shared_ptr<LeasedRun>& run) {
              watch(run);
              instance_->handle(run);
              watch(nullptr);
            },
            [this](const Passivate& order) {
              order.on_begin();
              instance_->passivate();
              quit();
            }};
  }

  // The user's destructor runs here, and not on whichever thread has the last handle.
  void on_exit() override { instance_.reset(); }

  /// A kill cannot be read while a handler runs, so that is stopped first.
  using ExecutorActor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* senders) override {
    if (is_kill(*message)) {
      const std::lock_guard lock{mutex_};
      killed_ = true;
      if (running_) running_->stop(actors::StopReason::restarted);
    }
    ExecutorActor::enqueue(std::move(message), senders);
  }

  [[nodiscard]] const char* name() const override { return "activation"; }

 private:
  void settle() override {}

  void watch(std::shared_ptr<LeasedRun> run) {
    const std::lock_guard lock{mutex_};
    running_ = std::move(run);
    if (running_ && killed_) running_->stop(actors::StopReason::restarted);
  }

  std::optional<Instance> instance_;
  std::mutex mutex_;
  std::shared_ptr<LeasedRun> running_;
  bool killed_ = false;
};

}  // namespace

supervisors::ChildSpec activation_spec(std::shared_ptr<const Hosting> hosting,
                                       actors::Executor& executor) {
  return supervisors::worker(
      "activation",
      [hosting = std::move(hosting), &executor](const supervisors::ChildContext& at) {
        // Lazily, so that it needs no thread before its first message.
        return caf::actor{
            at.system.spawn<Activation, caf::lazy_init>(&executor, hosting, at.argument)};
      },
      {.restart = supervisors::Restart::temporary,
       .shutdown = std::chrono::seconds{1},
       .abandon_after = std::chrono::seconds{1}});
}

void give_run(const supervisors::ActorRef& activation, std::shared_ptr<LeasedRun> run) {
  caf::anon_send(activation.get(), std::move(run));
}

void ask_to_passivate(const supervisors::ActorRef& activation, std::function<void()> on_begin) {
  caf::anon_send(activation.get(), Passivate{std::move(on_begin)});
}

}  // namespace muster::detail::durable
