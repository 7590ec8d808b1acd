// A supervisor is two actors. The *face* is the handle that everybody knows: it can be monitored,
// linked to, asked to stop and killed. The *engine*, whose handle is never given out, runs the
// `Supervision`. A kill cannot be trapped, so a single actor would die with its children running
// and its parent would start them a second time. The engine instead outlives the face, kills the
// children, and only then tells the parent.

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <utility>

#include "muster/supervisors/reasons.hpp"
#include "supervisors/core/supervision.hpp"
#include "supervisors/core/text.hpp"

namespace muster::supervisors {

struct TaskMessage {
  Mailbox::Task task;
};

}  // namespace muster::supervisors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::supervisors::TaskMessage)

namespace muster::supervisors {
namespace {

class EngineMailbox final : public Mailbox {
 public:
  explicit EngineMailbox(caf::actor_clock& clock) : clock_(clock) {}

  void connect(caf::actor engine) { engine_ = std::move(engine); }

  void post(Task task, Duration delay) override {
    if (delay == Duration::zero()) {
      caf::anon_send(engine_, TaskMessage{std::move(task)});
    } else if (delay != forever) {
      caf::delayed_anon_send(engine_, delay, TaskMessage{std::move(task)});
    }
  }

  [[nodiscard]] TimePoint now() const override { return clock_.now(); }

 private:
  caf::actor_clock& clock_;
  caf::actor engine_;
};

class Engine final : public caf::event_based_actor {
 public:
  Engine(caf::actor_config& config, std::shared_ptr<Supervision> supervision)
      : event_based_actor(config), supervision_(std::move(supervision)) {}

  caf::behavior make_behavior() override {
    return {[this](TaskMessage& message) { run(message.task); }};
  }

  // The supervision refers to this actor through its mailbox.
  void on_exit() override { supervision_.reset(); }

  [[nodiscard]] const char* name() const override { return "supervisor.engine"; }

 private:
  // Only a callback that breaks its contract can throw here. Ending the program is better than
  // going on with children that nobody supervises and a parent that waits for ever.
  void run(const Mailbox::Task& task) noexcept {
    task(*supervision_);
    supervision_->advance();
    if (supervision_->ended()) quit(shutdown_reason());
  }

  std::shared_ptr<Supervision> supervision_;
};

class Face final : public caf::event_based_actor {
 public:
  Face(caf::actor_config& config, caf::actor engine, std::shared_ptr<Mailbox> mailbox)
      : event_based_actor(config), engine_(std::move(engine)), mailbox_(std::move(mailbox)) {}

  caf::behavior make_behavior() override {
    monitor(engine_);
    set_down_handler([this](caf::down_msg& down) {
      if (down.source == engine_) quit(down.reason);
    });
    set_exit_handler([this](caf::exit_msg&) {
      mailbox_->post([](Supervision& supervision) { supervision.shut_down(); });
    });
    set_error_handler([](caf::error&) {});
    set_default_handler(caf::drop);
    // An actor lives only while it has a behaviour.
    return {[](caf::unit_t) {}};
  }

  // After the engine's own end this goes nowhere.
  void on_exit() override {
    mailbox_->post([](Supervision& supervision) { supervision.kill(); });
  }

  [[nodiscard]] const char* name() const override { return "supervisor"; }

 private:
  caf::actor engine_;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace

Supervisor launch(std::shared_ptr<const Environment> environment, SupervisorSpec spec,
                  const Listing& listing, Parent parent) {
  caf::actor_system& system = environment->system;
  auto mailbox = std::make_shared<EngineMailbox>(system.clock());
  const auto engine = system.spawn<Engine>(std::make_shared<Supervision>(
      std::move(environment), mailbox, std::move(spec), listing, std::move(parent)));
  mailbox->connect(engine);

  Supervisor supervisor{mailbox, system.spawn<Face>(engine, mailbox)};
  listing.show_actor(supervisor.actor(), supervisor);
  // The first task sets the start sequence going.
  mailbox->post([](Supervision&) {}, Duration::zero());
  return supervisor;
}

void keep_exception_text(caf::scheduled_actor& self) {
  self.set_exception_handler(
      [](std::exception_ptr& exception) { return crash_reason(describe(exception)); });
}

}  // namespace muster::supervisors
