// What a supervisor does with each call, once its turn has come.

#include <algorithm>
#include <utility>

#include "supervisors/core/supervision.hpp"
#include "supervisors/policy/validation.hpp"

namespace muster::supervisors {
namespace {

Result<ActorRef> outcome_of_start(const Child& child) {
  if (const auto& failure = child.start_failure()) return *failure;
  return child.actor();
}

/// Whether its exit is on the way, and the supervisor loses nothing by treating it as a stop.
bool can_be_replaced(const Child& child) {
  const ChildSettings& settings = child.spec().settings;
  return child.alive() && child.actor().has_exited() && settings.restart != Restart::permanent &&
         !settings.significant;
}

}  // namespace

void Supervision::start_child(ChildSpec spec, const Reply<ActorRef>& reply) {
  if (template_) {
    return reply(refuse(Refusal::unsupported, "", "a dynamic supervisor takes no specs"));
  }
  if (auto error = validate(spec, settings_)) {
    return reply(refuse(Refusal::invalid_spec, error->id, error->reason));
  }
  add_and_start(std::move(spec), {}, reply);
}

void Supervision::start_dynamic_child(std::string label, std::string argument,
                                      const Reply<ActorRef>& reply) {
  if (!template_) return reply(refuse(Refusal::unsupported, "", "not a dynamic supervisor"));
  while (label.empty()) {
    std::string number = '#' + std::to_string(++last_label_);
    if (!children_.find(number)) label = std::move(number);
  }
  ChildSpec spec = *template_;
  spec.id = std::move(label);
  add_and_start(std::move(spec), std::move(argument), reply);
}

void Supervision::add_and_start(ChildSpec spec, std::string argument,
                                const Reply<ActorRef>& reply) {
  if (const ChildPtr present = children_.find(spec.id)) {
    // A monitor can hear of an exit first, and ask for a successor before the id is free.
    if (is_disposable(*present) && can_be_replaced(*present)) {
      return stop({present}, [=, this] { add_and_start(spec, argument, reply); });
    }
    Failure failure = present->alive()
                          ? refuse(Refusal::already_started, spec.id, "already started")
                          : refuse(Refusal::already_present, spec.id, "already present");
    failure.actor = present->actor();
    return reply(std::move(failure));
  }
  const ChildPtr child = add(std::move(spec), std::move(argument));
  start({child}, [this, child, reply](const ChildPtr& failed) {
    if (failed) children_.remove(*failed);
    reply(outcome_of_start(*child));
  });
}

void Supervision::terminate_child(const std::string& id, const Reply<>& reply) {
  if (const ChildPtr child = children_.find(id)) return terminate(child, reply);
  reply(refuse(Refusal::not_found, id, "no such child"));
}

void Supervision::terminate_child(const ActorRef& actor, const Reply<>& reply) {
  if (const ChildPtr child = children_.find(actor)) return terminate(child, reply);
  if (actor.has_exited()) return reply({});
  reply(refuse(Refusal::not_found, "", "that actor is not one of its children"));
}

void Supervision::terminate(const ChildPtr& child, const Reply<>& reply) {
  stop({child}, [reply] { reply({}); });
}

void Supervision::restart_child(const std::string& id, const Reply<ActorRef>& reply) {
  const auto found = find_stopped(id);
  if (!found) return reply(found.failure());
  start({*found}, [child = *found, reply](const ChildPtr&) { reply(outcome_of_start(*child)); });
}

void Supervision::delete_child(const std::string& id, const Reply<>& reply) {
  const auto found = find_stopped(id);
  if (!found) return reply(found.failure());
  children_.remove(**found);
  reply({});
}

std::vector<ChildInfo> Supervision::which_children() const {
  std::vector<ChildInfo> infos;
  for (const ChildPtr& child : children_.all()) {
    const ChildSpec& spec = child->spec();
    infos.push_back({spec.id, spec.kind, child->state(), child->actor(), spec.settings});
    infos.back().settings.shutdown = spec.shutdown();
  }
  std::reverse(infos.begin(), infos.end());
  return infos;
}

ChildCounts Supervision::count_children() const {
  ChildCounts counts;
  for (const ChildPtr& child : children_.all()) {
    if (child->state() == State::running) ++counts.active;
    ++(child->spec().kind == Kind::supervisor ? counts.supervisors : counts.workers);
  }
  counts.specs = template_ ? 1 : counts.supervisors + counts.workers;
  return counts;
}

Result<ChildPtr> Supervision::find_stopped(const std::string& id) const {
  if (template_) {
    return refuse(Refusal::unsupported, "", "a dynamic supervisor keeps no stopped children");
  }
  ChildPtr child = children_.find(id);
  if (!child) return refuse(Refusal::not_found, id, "no such child");
  if (child->alive()) return refuse(Refusal::running, id, "it is running");
  if (child->state() == State::restarting)
    return refuse(Refusal::restarting, id, "it is restarting");
  return child;
}

Failure Supervision::refuse(Refusal refusal, const std::string& id, std::string reason) const {
  return {refusal, listing_.path_of(id), std::move(reason)};
}

}  // namespace muster::supervisors
