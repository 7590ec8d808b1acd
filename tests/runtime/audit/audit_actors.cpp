// Each timer belongs to one actor, an actor's row has a reason to exist, and no letter is held for
// ever.

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::runtime::test {
namespace {

void expect_listing(Auditor& auditor, const ActorTimer& timer, std::uint64_t number) {
  IndexKey key = timer_key(Timer::actor, timer.due, number);
  if (timer.put_off) key.group = put_off_group(timer.queue);
  auditor.expect(timer.put_off ? 'l' : 't', key);
  const Queue& queue = auditor.queues.at(timer.queue);
  Auditor::check(!timer.put_off || queue.pause.in || queue.resumes_timers,
                 "a timer is put off only by a pause");
}

/// Adds the messages of those that have fired to `messages`.
void audit_timers(Auditor& auditor, const Actor& actor, std::set<JobNumber>& messages) {
  Auditor::check(actor.timers.size() <= limits::actor_timers &&
                     std::ranges::adjacent_find(actor.timers, std::greater_equal{},
                                                &NamedTimer::name) == actor.timers.end(),
                 "an actor's timers are few, and in the order of their names");
  for (const NamedTimer& named : actor.timers) {
    if (named.fired) {
      const Job& job = auditor.jobs.at(named.number);
      Auditor::check(!is_finished(job.status) && *job.extras->timer == named.name &&
                         job.queue == actor.queue && job.options.scheduling->key == actor.key,
                     "a timer that has fired has its message");
      messages.insert(named.number);
    } else {
      const auto timer = auditor.take<ActorTimer>('I', named.number);
      Auditor::check(
          timer.name == named.name && timer.queue == actor.queue && timer.key == actor.key,
          "a timer knows its actor");
      expect_listing(auditor, timer, named.number);
    }
  }
}

void audit_state(Auditor& auditor, const Actor& actor) {
  Auditor::check(actor.state || !actor.timers.empty(), "an actor has a state or a timer");
  Auditor::check(actor.state.has_value() == (actor.version != StateVersion{}),
                 "a state, and nothing else, has a version");
  const Payload state = actor.state.value_or(Payload{});
  const std::string bytes =
      state.blob == 0 ? state.bytes : auditor.take<std::string>('b', state.blob);
  Auditor::check(actor.state_bytes == bytes.size(), "an actor knows the size of its state");
  auditor.expect_payload(state);
}

void audit_detour(Auditor& auditor, const Queue& queue) {
  if (!queue.detour) return;
  const Detour& detour = *queue.detour;
  Auditor::check((detour.soundings > 0) != detour.release_at.has_value(),
                 "a detour waits for its soundings, or else for its timer");
  for (std::uint64_t number = detour.released; number < detour.held; ++number)
    auditor.expect('H', key_in_queue(queue.number, number));
  auditor.expect_timer(Timer::detour, detour.release_at, queue.number);
}

}  // namespace

void audit_actors(Auditor& auditor) {
  std::map<QueueNumber, std::uint64_t> counts;
  std::set<JobNumber> messages;
  for (const auto& [key, actor] : auditor.rows<Actor>('A')) {
    auditor.expect('A', key_in_queue(actor.queue, actor.key));
    Auditor::check(auditor.queues.contains(actor.queue), "every actor has a queue");
    ++counts[actor.queue];
    audit_state(auditor, actor);
    audit_timers(auditor, actor, messages);
  }
  for (const auto& [number, job] : auditor.jobs)
    Auditor::check(!job.extras->timer || messages.contains(number), "a message has its timer");
  for (const auto& [number, queue] : auditor.queues) {
    Auditor::check(*queue.actors == counts[number], "a queue counts its actors");
    std::set<std::uint64_t> keepers;
    for (const Host& host : *queue.hosts)
      Auditor::check(keepers.insert(host.keeper).second, "a queue lists each host once");
    if (queue.resumes_timers) auditor.expect_timer(Timer::put_off, ElapsedTime{}, number);
    audit_detour(auditor, queue);
  }
  for (const auto& [key, task] : auditor.rows<Task>('a'))
    Auditor::check(!task.probed || !task.asks->empty(), "probes are forgotten with the last ask");
}

}  // namespace muster::runtime::test
