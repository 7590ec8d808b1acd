#include "tests/supervisors/stage.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/test_coordinator.hpp>
#include <caf/send.hpp>
#include <stdexcept>
#include <thread>
#include <utility>

#include "muster/supervisors/reasons.hpp"

namespace muster::supervisors::test {
namespace {

using namespace std::chrono_literals;

caf::error reason_for(End how) {
  switch (how) {
    case End::normal: return {};
    case End::shutdown: return shutdown_reason();
    case End::shutdown_with_detail: return shutdown_reason("done");
    case End::crash: return crash_reason("boom");
    case End::exception: throw std::runtime_error{"thrown"};
  }
  return {};
}

/// The handlers that every test actor has: a number ends it, and an actor is one to link to.
caf::behavior obey(caf::event_based_actor* self, const std::function<void()>& ready = {}) {
  keep_exception_text(*self);
  return {[self](int how) { self->quit(reason_for(static_cast<End>(how))); },
          [self](const caf::actor& other) { self->link_to(other); },
          [ready](caf::ok_atom) { ready(); }};
}

/// CAF follows a null pointer to the arguments of a function that has none, so this gives it one.
template <caf::spawn_options Options = caf::no_spawn_options, class Function>
caf::actor spawn_function(caf::actor_system& system, Function function) {
  return system.spawn<Options>(
      [function](caf::event_based_actor* self, int) { return function(self); }, 0);
}

caf::behavior idle(caf::event_based_actor* self) { return obey(self); }

struct Config : caf::actor_system_config {
  explicit Config(caf::atom_value scheduler) {
    set("scheduler.policy", scheduler);
    set("scheduler.max-threads", 2);
  }
};

}  // namespace

struct Stage::System {
  Config config{caf::atom("testing")};
  caf::actor_system actors{config};
  caf::scheduler::test_coordinator& scheduler =
      dynamic_cast<caf::scheduler::test_coordinator&>(actors.scheduler());
  std::vector<ActorRef> strangers;
};

Stage::Stage() : system_(std::make_unique<System>()) {}

Stage::~Stage() {
  root.actor().kill();
  for (const ActorRef& actor : system_->strangers) actor.kill();
  settle();
  system_->scheduler.clock().cancel_all();
  root = {};
  contexts.clear();
  system_.reset();
}

ChildSpec Stage::child(const std::string& id, ChildSettings settings) {
  auto start = [this, id](const ChildContext& context) -> Started {
    const std::string name = context.argument.empty() ? id : context.argument;
    const Script script = scripts[name];
    contexts[name] = std::make_shared<ChildContext>(context);
    if (script.start == Script::Start::fails) return crash_reason("cannot start");
    if (script.start == Script::Start::throws) throw std::runtime_error{"thrown"};
    if (script.start == Script::Start::is_ignored) return ignore;

    trace_ += " +" + name;
    auto actor = spawn_function(
        context.system, [=, this, ready = context.ready](caf::event_based_actor* self) {
          if (script.start == Script::Start::exits_at_once) self->quit(reason_for(End::crash));
          if (script.ready_after)
            self->delayed_send(self, *script.ready_after, caf::ok_atom::value);
          if (script.cuts_links) self->unlink_from(root.actor().get());
          self->set_exit_handler([=, this](caf::exit_msg&) {
            trace_ += " ?" + name;
            if (script.drains_for == 0ms) return self->quit(reason_for(script.stops_with));
            if (script.drains_for == forever) return;
            self->delayed_send(self, script.drains_for, static_cast<int>(script.stops_with));
          });
          return obey(self, ready);
        });
    actor->attach_functor([this, name] { trace_ += " -" + name; });
    return actor;
  };
  return worker(id, start, settings);
}

void Stage::boot(SupervisorSpec spec) {
  started.reset();
  ended.reset();
  auto record = [this](const Event& event) {
    events_.push_back(std::string{to_string(event.type)} + " " + event.path +
                      (event.reason.empty() ? "" : ": " + event.reason));
  };
  root = spawn_root(system_->actors, std::move(spec),
                    {.name = "node",
                     .registry = registry,
                     .on_event = record,
                     .on_end = [this](const Exit& exit) { ended = exit; },
                     .random = [this] { return random; }},
                    [this](Result<> result) { started = std::move(result); });
  settle();
}

void Stage::settle() { system_->scheduler.run(); }

void Stage::advance(Duration time) {
  // In steps, so that a timer which is set when another fires counts from the right moment.
  for (; time > 0ms; --time) {
    if (system_->scheduler.advance_time(1ms) > 0) settle();
  }
}

void Stage::stop() {
  root.actor().ask_to_stop();
  settle();
}

void Stage::tell(const ActorRef& actor, End how) {
  if (!actor) throw std::logic_error{"no such actor is running"};
  caf::anon_send(actor.get(), static_cast<int>(how));
}

void Stage::end(const std::string& path, End how) {
  tell(actor(path), how);
  settle();
}

void Stage::kill(const std::string& path) {
  if (!registry->kill(path)) throw std::logic_error{"nothing to kill at " + path};
  settle();
}

ActorRef Stage::stranger() {
  return system_->strangers.emplace_back(spawn_function(system_->actors, idle));
}

void Stage::link(const ActorRef& one, const ActorRef& other) {
  caf::anon_send(one.get(), other.get());
  settle();
}

void Stage::send_down_message(const ActorRef& about, const ActorRef& to) {
  caf::anon_send(to.get(), caf::down_msg{about.get().address(), reason_for(End::crash)});
  settle();
}

std::string Stage::trace() { return std::exchange(trace_, {}).erase(0, 1); }

Lines Stage::events() { return std::exchange(events_, {}); }

std::string Stage::states(const std::string& path) const {
  std::string line;
  const TreeEntry branch = registry->branch(path).value();
  for (const TreeEntry& child : branch.children) {
    line.append(" ").append(child.id).append(":").append(to_string(child.state));
  }
  return line.erase(0, 1);
}

template <class T, class Call>
Result<T> Stage::answer(Call call) {
  auto slot = std::make_shared<std::optional<Result<T>>>();
  call([slot](Result<T> result) { *slot = std::move(result); });
  settle();
  return slot->value();
}

Result<ActorRef> Stage::start_child(ChildSpec spec, const std::string& target) {
  return answer<ActorRef>(
      [&](auto reply) { registry->find_supervisor(target).start_child(spec, reply); });
}

Result<ActorRef> Stage::start_dynamic(const std::string& argument) {
  return answer<ActorRef>([&](auto reply) { root.start_dynamic_child(argument, argument, reply); });
}

Result<> Stage::terminate_child(const std::string& id) {
  return answer<std::monostate>([&](auto reply) { root.terminate_child(id, reply); });
}

Result<> Stage::terminate_child(const ActorRef& actor) {
  return answer<std::monostate>([&](auto reply) { root.terminate_child(actor, reply); });
}

Result<ActorRef> Stage::restart_child(const std::string& id) {
  return answer<ActorRef>([&](auto reply) { root.restart_child(id, reply); });
}

Result<> Stage::delete_child(const std::string& id, const std::string& target) {
  return answer<std::monostate>(
      [&](auto reply) { registry->find_supervisor(target).delete_child(id, reply); });
}

std::vector<ChildInfo> Stage::which_children() {
  return *answer<std::vector<ChildInfo>>([&](auto reply) { root.which_children(reply); });
}

ChildCounts Stage::count_children() {
  return *answer<ChildCounts>([&](auto reply) { root.count_children(reply); });
}

struct LiveSystem::System {
  Config config{caf::atom("sharing")};
  caf::actor_system actors{config};
};

LiveSystem::LiveSystem() : system_(std::make_unique<System>()) {}
LiveSystem::~LiveSystem() = default;
caf::actor_system& LiveSystem::get() { return system_->actors; }

Started start_idle(const ChildContext& context) { return spawn_function(context.system, idle); }

StartFunction start_stuck(std::shared_future<void> release) {
  return [release = std::move(release)](const ChildContext& context) -> Started {
    return spawn_function<caf::detached>(
        context.system, [release, ready = context.ready](caf::event_based_actor* self) {
          ready();
          release.wait();
          return obey(self);
        });
  };
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(2ms);
  }
  return true;
}

}  // namespace muster::supervisors::test
