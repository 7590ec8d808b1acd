// The steps of a scenario that concern actors: their states, timers and hosts.

#include "runtime/model/text.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

using Words = std::vector<std::string>;

Words list_of(Step& step, const std::string& option) {
  const auto text = step.text(option);
  return text ? split_at(',', *text) : Words{};
}

std::string timers_word(const ActorInfo& actor) {
  Words timers;
  for (const ActorInfo::Timer& timer : actor.timers)
    timers.push_back(timer.name + ':' + (timer.fired ? "fired" : format_duration(timer.due_in)));
  return join(timers);
}

std::string fields_of(const ActorInfo& actor, const Words& names) {
  const std::map<std::string, std::string> fields{
      {"state", actor.state ? value_word(*actor.state) : ""},
      {"bytes", std::to_string(actor.state_bytes)},
      {"timer-count", std::to_string(actor.timer_count)},
      {"timers", timers_word(actor)},
      {"mailbox", std::to_string(actor.mailbox)},
      {"current", actor.current ? to_string(*actor.current) : ""},
      {"handled", actor.handled ? "yes" : "no"},
      {"worker", actor.worker},
      {"active", actor.active ? "yes" : "no"}};
  Words values;
  for (const std::string& name : names)
    values.push_back(fields.at(name).empty() ? "-" : fields.at(name));
  return join(values);
}

}  // namespace

std::optional<ActorChange> Interpreter::actor_change(Step& step) {
  const std::size_t unread = step.options.size();
  ActorChange change{step.text("state"), step.flag("forget"), list_of(step, "untimer")};
  if (change.state) change.state->append(step.number("padding").value_or(0), ' ');
  for (const std::string& timer : list_of(step, "timer")) {
    const Words part = split_at(':', timer);
    change.timers.push_back(
        {part.at(0), to_duration(part.at(1)), part.size() > 2 ? part[2] : part[0]});
  }
  if (const auto count = step.number("timers")) {
    const ActorChange::Timer model = std::exchange(change.timers, {}).at(0);
    for (std::uint32_t n = 1; n <= *count; ++n) {
      const std::string number = std::to_string(n);
      change.timers.push_back({model.name + number, model.delay, model.body + number});
    }
  }
  return step.options.size() < unread ? std::optional{change} : std::nullopt;
}

std::optional<Operation> Interpreter::actor_operation(Step& step) {
  const Words& words = step.words;
  if (step.verb == "state") return Query{GetState{words.at(0), words.at(1)}};
  if (step.verb == "change") {
    return Command{ChangeActor{words.at(0), words.at(1), actor_change(step).value_or(ActorChange{}),
                               step.flag("untimer-all"), step.flag("if-new")}};
  }
  if (step.verb != "host") return std::nullopt;
  return Command{HostActors{words.at(0), std::stoul(words.at(1)), step.text("worker").value_or(""),
                            step.duration("idle").value_or(Millis{0}), step.flag("leave")}};
}

std::optional<std::string> Interpreter::actor_word(const Reply& reply) {
  const auto* hosts = std::get_if<ActorHosts>(&reply);
  if (hosts == nullptr) return std::nullopt;
  Words keepers;
  for (const std::uint64_t keeper : std::set(hosts->keepers.begin(), hosts->keepers.end()))
    keepers.push_back(std::to_string(keeper));
  return join(keepers);
}

std::optional<std::string> Interpreter::inspect_actors(Step& step) {
  const Words& words = step.words;
  if (step.verb == "carried") return state_word(words.at(0));
  if (step.verb == "cycles") {
    std::vector<JobInfo> dead = scan({.statuses = {Status::dead}, .with_payloads = true});
    std::erase_if(dead,
                  [](const JobInfo& job) { return !job.error.starts_with("a cycle of asks"); });
    return names(dead);
  }
  if (step.verb == "actor") {
    const Reply reply = rig_->ask(ShowActor{words.at(0), words.at(1)});
    const auto* actor = std::get_if<ActorInfo>(&reply);
    return actor != nullptr ? with_names(fields_of(*actor, {words.begin() + 2, words.end()}))
                            : word(reply);
  }
  if (step.verb != "actors") return std::nullopt;
  ScanActors scan{words.at(0), step.text("prefix").value_or(""), step.text("after").value_or(""),
                  step.number("page").value_or(2), step.flag("payloads")};
  Words actors;
  do {
    const Reply reply = rig_->ask(scan);
    const auto* page = std::get_if<ActorPage>(&reply);
    if (page == nullptr) return word(reply);
    if (page->actors.size() > scan.count) return "too long a page";
    for (const ActorInfo& actor : page->actors)
      actors.push_back(actor.key + (scan.with_payloads ? ':' + fields_of(actor, {"state"}) : ""));
    scan.after = page->next;
  } while (!scan.after.empty());
  return join(actors);
}

std::string Interpreter::state_word(const std::string& name) const {
  const auto& state = grants_.at(name).back().state;
  if (state->follows) return "follows";
  std::string text = state->withheld ? "withheld" : value_word(state->value.value_or("none"));
  for (const auto& [writer, grants] : grants_) {
    for (std::size_t i = 0; i < grants.size(); ++i) {
      if (state->version == StateVersion{grants[i].id.number, grants[i].fence} &&
          grants[i].id.shard == ids_.at(name).shard)
        text += " from " + writer + ':' + std::to_string(i + 1);
    }
  }
  return text;
}

}  // namespace muster::runtime::test
