#pragma once

// The rules of docs/protocol.md, written as plainly as they can be: a list of jobs, searched from
// end to end. It shares no logic with the state machine that it is compared with.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "runtime/model/command.hpp"

namespace muster::runtime::test {

/// Jobs are known by their bodies, which differ. A `JobRef` names one by its place in `jobs`.
/// Answers are text, as `model_test.cpp` words the real ones.
class Model {
 public:
  struct Job {
    NewJob asked;
    Status status{};
    bool removed = false;
    std::uint32_t attempt = 0;
    std::uint64_t fence = 0;
    bool fenced = false;
    Millis lease{}, deadline{}, limit{};  // In active time.
    Millis born{}, due{};                 // In elapsed time.
    Millis finished{};                    // In active time.
    std::string result;
  };

  std::vector<Job> jobs;
  Millis active{};
  Millis elapsed{};

  void tick() {
    for (Job& job : jobs) {
      if (open(job) && job.asked.options.ttl && job.born + *job.asked.options.ttl <= elapsed)
        end(job, Status::expired);
    }
    for (Job* job : in_order(Status::running, &Job::deadline)) {
      if (job->deadline <= active) retry(*job, put_off(*job));
    }
    for (Job* job : in_order(Status::scheduled, &Job::due)) {
      if (job->due <= elapsed) queue(*job, put_off(*job));
    }
    for (Job& job : jobs) {
      job.removed |= is_finished(job.status) && job.status != Status::dead &&
                     job.finished + settings(job).retention.value_or(defaults::retention) <= active;
    }
  }

  std::string operator()(const Add& add) {
    const auto ready = std::ranges::count(in_order(Status::ready), add.job.queue, queue_of);
    for (const auto limit : {add.max_length, settings_[add.job.queue].max_length}) {
      if (limit > 0U && static_cast<std::uint64_t>(ready) >= limit) return "MAXLEN";
    }
    if (pauses_[add.job.queue].in) return "PAUSED";
    create(add.job);
    return "ok";
  }

  std::string operator()(const Lease& lease) {
    std::string grants;
    for (std::uint32_t round = 0, taken = 0; round < lease.count; ++round) {
      for (const std::string& name : lease.queues) {
        const std::vector<Job*> ready = in_order(Status::ready);
        const auto first = std::ranges::find(ready, name, queue_of);
        if (taken == lease.count || first == ready.end() || pauses_[name].out) continue;
        hold(**first, lease.duration, lease.fenced);
        grants += (*first)->asked.body + ':' + std::to_string((*first)->fence) + ' ';
        ++taken;
      }
    }
    return grants;
  }

  std::string operator()(const Heartbeat& heartbeat) {
    if (std::string error = refusal(heartbeat.job); !error.empty()) return error;
    Job& job = *find(heartbeat.job);
    if (!heartbeat.job.fence) {
      if (!open(job)) return "NOJOB";
      if (job.asked.options.ttl && 2 * (elapsed - job.born) > job.asked.options.ttl)
        return "TOOLATE";
    }
    if (job.status != Status::running) hold(job, heartbeat.duration, false);
    job.lease = heartbeat.duration.value_or(job.lease);
    job.deadline = std::min(active + job.lease, job.limit);
    return std::to_string((job.deadline - active).count());
  }

  std::string operator()(const Finish& finish) {
    if (finished_by(finish.job)) return "ok";
    if (std::string error = refusal(finish.job); !error.empty()) return error;
    end(*find(finish.job), Status::succeeded);
    find(finish.job)->result = finish.result;
    for (const NewJob& next : finish.follow_ups) create(next);
    return "ok";
  }

  /// The backoff is always one second, and so has no jitter.
  std::string operator()(const Fail& fail) {
    if (std::string error = refusal(fail.job); !error.empty()) return error;
    Job& job = *find(fail.job);
    fail.fatal ? end(job, Status::dead) : retry(job, fail.delay.value_or(Millis{1000}));
    return std::string{name(job.status)};
  }

  std::string operator()(const Release& release) {
    if (std::string error = refusal(release.job); !error.empty()) return error;
    Job& job = *find(release.job);
    if (once(job) && !release.undelivered) {
      end(job, Status::dead);
    } else {
      --job.attempt;
      queue(job, release.delay);
    }
    return "ok";
  }

  std::string operator()(const Bulk& bulk) {
    for (const JobRef& ref : bulk.jobs) {
      if (bulk.action == Action::acknowledge && finished_by(ref)) continue;
      if ((ref.fence || bulk.action <= Action::enqueue) && refusal(ref) == "STALE") return "STALE";
    }
    int count = 0;
    for (const JobRef& ref : bulk.jobs)
      count += find(ref) != nullptr && act(*find(ref), bulk.action) ? 1 : 0;
    return std::to_string(count);
  }

  std::string operator()(const Configure& configure) {
    merge(settings_[configure.queue], configure.change);
    return "ok";
  }

  std::string operator()(const SetPause& pause) {
    pauses_[pause.queue] = pause.pause;
    return "ok";
  }

 private:
  using Action = Bulk::Action;

  static const std::string& queue_of(const Job* job) { return job->asked.queue; }
  static bool open(const Job& job) { return !job.removed && !is_finished(job.status); }
  static bool once(const Job& job) { return job.asked.options.lease == Millis{0}; }
  const QueueSettings& settings(const Job& job) { return settings_[job.asked.queue]; }

  /// The jobs of a status, by a field if one is given, and otherwise oldest first.
  template <class Field = bool Job::*>
  std::vector<Job*> in_order(Status status, Field field = &Job::removed) {
    std::vector<Job*> found;
    for (Job& job : jobs) {
      if (!job.removed && job.status == status) found.push_back(&job);
    }
    std::stable_sort(found.begin(), found.end(),
                     [&](Job* a, Job* b) { return a->*field < b->*field; });
    return found;
  }

  Job* find(const JobRef& ref) {
    return ref.id.number < jobs.size() && !jobs[ref.id.number].removed ? &jobs[ref.id.number]
                                                                       : nullptr;
  }

  std::string refusal(const JobRef& ref) {
    const Job* job = find(ref);
    if (job == nullptr) return "NOJOB";
    const bool running = job->status == Status::running;
    if (ref.fence) return running && ref.fence == Fence{job->fence} ? "" : "STALE";
    return running && job->fenced ? "STALE" : "";
  }

  bool finished_by(const JobRef& ref) {
    const Job* job = find(ref);
    return job != nullptr && job->status == Status::succeeded && job->fence != 0 &&
           ref.fence == Fence{job->fence};
  }

  Millis own_lease(const Job& job) {
    // Every TTL here is under 20 s, whose tenth rounds to the shortest lease.
    const Millis fallback = job.asked.options.ttl ? Millis{1000} : defaults::lease;
    return job.asked.options.lease.value_or(settings(job).lease.value_or(fallback));
  }

  Millis put_off(const Job& job) {
    return pauses_[job.asked.queue].in ? own_lease(job) : Millis{0};
  }

  void create(const NewJob& asked) {
    jobs.push_back({.asked = asked, .born = elapsed});
    queue(jobs.back(), asked.options.delay);
  }

  void queue(Job& job, Millis delay) const {
    job.status = delay > Millis{0} ? Status::scheduled : Status::ready;
    job.due = elapsed + delay;
  }

  void hold(Job& job, std::optional<Millis> lease, bool fenced) {
    const Millis max_run =
        job.asked.options.max_run.value_or(settings(job).max_run.value_or(defaults::max_run));
    job.status = Status::running;
    ++job.attempt;
    job.fence = ++last_fence_;
    job.fenced = fenced;
    job.lease = lease.value_or(once(job) ? max_run : own_lease(job));
    job.limit = active + max_run;
    job.deadline = std::min(active + job.lease, job.limit);
  }

  void retry(Job& job, Millis delay) {
    const std::uint32_t attempts =
        job.asked.options.attempts.value_or(settings(job).attempts.value_or(defaults::attempts));
    once(job) || job.attempt >= attempts ? end(job, Status::dead) : queue(job, delay);
  }

  void end(Job& job, Status outcome) {
    job.status = outcome;
    job.finished = active;
  }

  bool act(Job& job, Action action) {
    const bool running = job.status == Status::running;
    const bool requeues = !once(job) && (running || job.status == Status::scheduled);
    if (action == Action::acknowledge && open(job)) {
      if (!running) job.fence = 0;
      end(job, Status::succeeded);
    } else if (action == Action::nack && requeues) {
      running ? retry(job, {}) : queue(job, {});
    } else if (action == Action::enqueue && requeues) {
      job.attempt -= running ? 1 : 0;
      queue(job, {});
    } else if (action == Action::dequeue && job.status == Status::ready) {
      hold(job, {}, false);
    } else if (action == Action::remove) {
      job.removed = true;
    } else if (action == Action::redrive &&
               (job.status == Status::dead || job.status == Status::expired)) {
      job.attempt = 0;
      job.born = elapsed;
      queue(job, {});
    } else {
      return false;
    }
    return true;
  }

  std::map<std::string, QueueSettings> settings_;
  std::map<std::string, Pause> pauses_;
  std::uint64_t last_fence_ = 0;
};

}  // namespace muster::runtime::test
