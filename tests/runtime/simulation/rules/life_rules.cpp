#include "tests/runtime/simulation/rules/life_rules.hpp"

#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/jobs/queues.hpp"

namespace muster::simulation {
namespace {

constexpr std::string_view dead_letter_cause = "dead letter of ";
/// How long after its retention a job may stay.
constexpr Millis sweep_slack{250};

void check_step(World& world, const Chapter& chapter, const Life& life, const Job& before) {
  const Job& job = life.row;
  const std::uint32_t attempts = attempts_of(job, chapter.queue_of(life));
  require_of(life, job.attempt <= attempts, "has had more attempts than it may");
  if (before.status == Status::dead || before.status == Status::expired) {
    require_of(life, job.status == before.status || life.redriven, "has risen from the dead");
  } else if (is_finished(before.status)) {
    require_of(life, job.status == before.status && job.result.bytes == before.result.bytes,
               "has had a second outcome");
  }
  if (job.tally.lapses > before.tally.lapses) {
    require_of(life,
               before.status == Status::running && before.lease.deadline <= chapter.now().active,
               "lost its lease early");
    require_of(life, job.status != Status::dead || job.attempt == attempts,
               "died of a lapse with attempts left");
  }
  if (life.running() && job.lease.fence == before.lease.fence)
    require_of(life, job.lease.limit == before.lease.limit, "has had its max-run moved");
  if (job.status == before.status) return;
  if (job.status == Status::expired) {
    require_of(life, job.options.ttl && job.born + *job.options.ttl <= chapter.now().elapsed,
               "expired early");
    world.saw(Sight::expired);
  }
  if (before.status == Status::dead) world.saw(Sight::redriven);
}

void check_not_stuck(const Chronicle& chronicle, const LogTime& now, const Life& life) {
  const Job& job = life.row;
  const Wait& wait = job.extras->wait;
  require_of(life, !job.options.ttl || now.elapsed < job.born + *job.options.ttl,
             "has outlived its TTL");
  if (life.running()) {
    require_of(life, now.active < job.lease.deadline && job.lease.deadline <= job.lease.limit,
               "runs past its lease or its max-run");
  } else if (job.status == Status::scheduled || wait.timed) {
    require_of(life, wait.at ? now.wall < *wait.at : now.elapsed < job.due, "was not woken");
  }
  if (!job.extras->parent || life.is_undo() || life.redriven) return;
  const Job& parent = chronicle.at(job.extras->parent->id).row;
  State& home = chronicle.state(parent.id.shard);
  const LetterCounts& post = home.header.letters[job.id.shard];
  const Task* task = home.tasks.find(parent.id.number);
  require_of(life,
             (parent.status != Status::cancelled && parent.status != Status::expired) ||
                 post.delivered < post.written || (task != nullptr && task->has_timer),
             "goes on although its parent was cancelled or has expired");
}

}  // namespace

void check_lives(World& world, const Chronicle& chronicle, const Chapter& chapter) {
  for (const Chapter::Change& change : chapter.changes) {
    if (change.before) check_step(world, chapter, change.life, *change.before);
  }
  if (chapter.spent_budget) return;
  for (const auto& open : chapter.open) check_not_stuck(chronicle, chapter.now(), *open.second);
}

void audit_lives(World& world, const Chronicle& chronicle) {
  std::multiset<std::string> dead_letters;
  for (const Life& life : chronicle.lives()) {
    if (!life.cause().starts_with(dead_letter_cause)) continue;
    dead_letters.insert(life.cause().substr(0, life.cause().find(':')));
    world.saw(Sight::dead_letter);
  }
  for (const Life& life : chronicle.lives()) {
    const Job& job = life.row;
    State& state = chronicle.state(job.id.shard);
    const Queue& queue = state.queues.at(job.queue);
    // A job that expires in a long outage is kept longer, and with it those behind it.
    const Micros outages =
        state.header.time.elapsed - ElapsedTime{state.header.time.active.time_since_epoch()};
    if (life.removed && !life.deleted) world.saw(Sight::retention_over);
    require_of(
        life,
        life.removed || job.status == Status::dead ||
            (job.status == Status::expired && outages > 1min) ||
            state.header.served(state.header.time) <= job.due + retention_of(queue) + sweep_slack,
        "has outlived its retention");
    if (!queue.settings.dead_letter_queue || life.deleted || job.extras->omitted > 0) continue;
    const std::size_t deaths =
        count_events(job, Event::Kind::dead) + (job.status == Status::dead ? 1 : 0);
    require_of(life,
               dead_letters.count(std::string{dead_letter_cause} + to_string(job.id)) == deaths,
               "has not one dead letter for each death");
  }
}

}  // namespace muster::simulation
