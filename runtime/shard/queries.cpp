#include "runtime/shard/queries.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/actors/queries.hpp"
#include "runtime/shard/backfill.hpp"
#include "runtime/shard/cluster/workers.hpp"
#include "runtime/shard/cron/cron.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/dispatch/tenants.hpp"
#include "runtime/shard/jobs/finding.hpp"
#include "runtime/shard/jobs/history.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/jobs/policy.hpp"
#include "runtime/shard/sqs/messages.hpp"
#include "runtime/shard/tasks/entries.hpp"
#include "runtime/shard/tasks/steps.hpp"
#include "runtime/shard/tasks/streams.hpp"
#include "runtime/shard/timers.hpp"
#include "runtime/shard/topics/queries.hpp"

namespace muster::runtime {
namespace {

/// A cursor within a queue is a status and then a position.
constexpr unsigned position_bits = 51;

Millis span(Micros duration) { return std::max(Millis{0}, std::chrono::ceil<Millis>(duration)); }

std::size_t page_size(std::uint32_t count) { return std::clamp(count, 1U, limits::jobs_per_reply); }

std::string waiting_for(State& state, const Job& job, const Queue& queue) {
  if (job.status == Status::scheduled) {
    if (const auto& at = job.extras->wait.at) return "its time, " + format_time(*at);
    return job.attempt == 0 && job.error.empty() ? "its delay" : "its backoff";
  }
  if (const Task* task = state.find_task(job)) {
    if (task->undoing) return counted(task->undos.size(), "undo", "undos") + " to finish";
    if (task->unwinding) return "its children to stop, and their undos to finish";
  }
  if (job.status == Status::running || is_finished(job.status)) return {};
  if (queue.deletion) return "its removal, as its queue is being deleted";
  if (job.status == Status::ready && queue.pause.out) return "its queue to be resumed";
  if (std::string obstacle = obstacle_of(state, job); !obstacle.empty()) return obstacle;
  const Resources& needs = job.options.scheduling->needs;
  return needs.empty() ? "a worker" : "a worker that offers " + to_string(needs);
}

class Reader {
 public:
  Reader(State& state, const LogTime& now) : state_(state), now_(now) {}

  Reply operator()(const ShowJob& show) {
    const Job* job = state_.find_job(show.id);
    return job != nullptr ? Reply{describe(*job, true)} : Nothing{};
  }

  Reply operator()(const ShowQueue& show) {
    const Queue* queue = state_.find_queue(show.queue);
    return queue != nullptr ? Reply{describe(*queue)} : Nothing{};
  }

  Reply operator()(const PeekQueue& peek) {
    const Queue* queue = state_.find_queue(peek.queue);
    if (queue == nullptr || peek.count == 0) return JobPage{};
    const std::size_t count = page_size(peek.count);
    const auto read = [&](std::uint64_t group) {
      return peek.newest_first ? state_.by_status.read_last(group, count)
                               : state_.by_status.read(group, 0, count);
    };
    for (const IndexKey& key : listed(*queue, Status::ready, read, peek.newest_first)) {
      if (page_is_full(count)) break;
      add_to_page(charged(state_, state_.jobs.at(key.item)), true);
    }
    return std::move(page_);
  }

  /// A wide queue is listed by its home alone.
  Reply operator()(const ScanQueues& scan) {
    QueuePage page;
    std::size_t seen = 0;
    const auto visit = [&](const Queue& queue) {
      if (++seen > page_size(scan.count) || !budget_.allows(Share::answers)) {
        page.cursor = queue.number;
      } else if (state_.is_home_of(queue.name) && (queue.declared || !scan.only_declared)) {
        page.queues.push_back(describe(charged(state_, queue)));
      }
      return page.cursor == 0;
    };
    if (scan.may_be_stale && has_whole_indexes(state_)) {
      for (const IndexKey& live :
           state_.live_queues.read(0, scan.cursor, page_size(scan.count) + 1)) {
        if (!visit(state_.queues.copy_of(live.order))) break;
      }
    } else {
      state_.flush();
      state_.queues.scan(scan.cursor, visit);
    }
    return page;
  }

  Reply operator()(const ScanJobs& scan) {
    const Queue* queue = scan.queue ? state_.find_queue(*scan.queue) : nullptr;
    if (scan.queue && queue == nullptr) return JobPage{};
    if (queue != nullptr && *scan.only_latest) {
      scan_latest(scan, *queue);
    } else if (queue != nullptr && !goes_in_order(state_, scan)) {
      scan_queue(scan, *queue);
    } else if (const auto list = shortlist(state_, scan, queue)) {
      scan_shortlist(scan, *list);
    } else {
      scan_shard(scan, queue != nullptr ? queue->number : 0);
    }
    return std::move(page_);
  }

  Reply operator()(const CountAll& /*count*/) const {
    return Totals{.queues = state_.header.queues, .counts = state_.header.counts};
  }

  Reply operator()(const ScanSchedules& scan) { return list_schedules(state_, scan); }
  Reply operator()(const ShowSchedule& show) { return show_schedule(state_, show); }
  Reply operator()(const ListTenants& list) { return list_tenants(state_, list); }
  Reply operator()(const ScanWorkers& scan) { return scan_workers(state_, now_, scan); }

  Reply operator()(const GetStep& get) { return recorded_value(state_, get); }

  Reply operator()(const ReadRecord& read) { return read_record(state_, read); }
  Reply operator()(const ShowStep& show) { return show_step(state_, show); }
  Reply operator()(const ReadStream& read) { return read_stream(state_, read); }
  Reply operator()(const FindJob& find) { return find_named(state_, find); }
  Reply operator()(const GetState& get) { return read_state(state_, get); }
  Reply operator()(const ShowActor& show) { return show_actor(state_, now_, show); }
  Reply operator()(const ScanActors& scan) { return scan_actors(state_, now_, scan); }

  Reply operator()(const FindNextTimer& /*find*/) {
    const std::optional<Micros> due_in = next_timer(state_, now_);
    return NextTimer{due_in ? std::optional{std::max(*due_in, Micros{0})} : std::nullopt};
  }

  Reply operator()(const ShowHistory& show) {
    const Job* job = state_.find_job(show.id);
    return job != nullptr ? Reply{timeline_of(state_, *job)} : Nothing{};
  }

  Reply operator()(const TopicQuery& query) { return answer_for_topics(state_, now_, query); }

  Reply operator()(const BackupQuery& /*backup*/) const {
    return Error{ErrorCode::invalid, "a backup is kept by a leader, and is no part of the state"};
  }

 private:
  /// Ready jobs are listed in two groups. Only as many as `read` gives for one are without a gap.
  template <class Read>
  static std::vector<IndexKey> listed(const Queue& queue, Status status, const Read& read,
                                      bool descending = false) {
    std::vector<IndexKey> keys = read(status_group(queue.number, status));
    if (status != Status::ready || queue.aside == 0) return keys;
    for (const IndexKey& key : read(aside_group(queue.number))) keys.push_back(key);
    std::sort(keys.begin(), keys.end(), [&](const IndexKey& a, const IndexKey& b) {
      return descending ? a.order > b.order : a.order < b.order;
    });
    return keys;
  }

  void scan_shortlist(const ScanJobs& scan, const Shortlist& list) {
    for (const Shortlist::Item& item : list.items) {
      if (page_is_full(page_size(scan.count))) {
        page_.cursor = item.cursor;
        return;
      }
      consider(state_.jobs.at(item.job), scan);
    }
    page_.cursor = list.next;
  }

  /// With a `queue` of zero, for the jobs of all.
  void scan_shard(const ScanJobs& scan, QueueNumber queue) {
    const auto matches = [&](Status status) { return state_.header.counts[status] > 0; };
    if (!scan.statuses.empty() && std::ranges::none_of(scan.statuses, matches)) return;
    std::size_t seen = 0;
    state_.flush();
    state_.jobs.scan(scan.cursor, [&](const Job& job) {
      if (++seen > limits::jobs_per_reply || page_is_full(page_size(scan.count))) {
        page_.cursor = job.id.number;
      } else if (queue == 0 || job.queue == queue) {
        consider(job, scan);
      }
      return page_.cursor == 0;
    });
  }

  /// A page is one status, and the cursor is the next.
  void scan_latest(const ScanJobs& scan, const Queue& queue) {
    const std::size_t count = page_size(scan.count);
    const auto read = [&](std::uint64_t group) { return state_.by_status.read_last(group, count); };
    bool has_page = false;
    for (Cursor number = scan.cursor; number < status_count && page_.cursor == 0; ++number) {
      const auto status = static_cast<Status>(number);
      if (queue.counts[status] == 0 || !is_among(status, scan.statuses)) continue;
      if (std::exchange(has_page, true)) {
        page_.cursor = number;
        continue;
      }
      const std::vector<IndexKey> keys = listed(queue, status, read, true);
      for (std::size_t i = 0; i < std::min(count, keys.size()) && !page_is_full(count); ++i)
        consider(state_.jobs.at(keys[i].item), scan);
    }
  }

  void scan_queue(const ScanJobs& scan, const Queue& queue) {
    const std::size_t count = page_size(scan.count);
    std::size_t budget = std::max<std::size_t>(count, scan.filter.empty() ? 0 : limits::slice);
    std::uint64_t from = scan.cursor & ((Cursor{1} << position_bits) - 1);
    for (std::uint64_t number = scan.cursor >> position_bits; number < status_count;
         ++number, from = 0) {
      const auto status = static_cast<Status>(number);
      if (queue.counts[status] == 0 || !is_among(status, scan.statuses)) continue;
      const auto read = [&](std::uint64_t group) {
        return state_.by_status.read(group, from, budget + 1);
      };
      for (const IndexKey& key : listed(queue, status, read)) {
        if (budget-- == 0 || page_is_full(count)) {
          page_.cursor = number << position_bits | key.order;
          return;
        }
        consider(state_.jobs.at(key.item), scan);
      }
    }
  }

  [[nodiscard]] bool page_is_full(std::size_t count) const {
    return page_.jobs.size() == count || page_bytes_ >= limits::reply_bytes ||
           !budget_.allows(Share::answers);
  }

  void consider(const Job& job, const ScanJobs& scan) {
    if (passes(charged(state_, job), scan.statuses, scan.filter))
      add_to_page(job, scan.with_payloads);
  }

  void add_to_page(const Job& job, bool with_payloads) {
    const JobInfo& info = page_.jobs.emplace_back(describe(job, with_payloads));
    page_bytes_ += info.body.size() + info.result.size() + info.error.size();
  }

  JobInfo describe(const Job& job, bool with_payloads) {
    const Queue& queue = state_.queues.at(job.queue);
    JobInfo info{.id = job.id,
                 .queue = queue.name,
                 .status = job.status,
                 .attempt = job.attempt,
                 .attempts = attempts_of(job, queue),
                 .tally = job.tally,
                 .created = job.created,
                 .delay = job.options.delay,
                 .lease = lease_of(job, queue),
                 .waiting_for = waiting_for(state_, job, queue),
                 .progress = job.progress,
                 .error = job.error,
                 .scheduling = job.options.scheduling,
                 .trace = job.options.trace,
                 .worker = job.lease.worker,
                 .parked = job.extras->wait.what == Wait::For::redrive,
                 .options = job.options};
    if (const auto& parent = job.extras->parent) info.parent = parent->id;
    if (const Task* task = state_.find_task(job)) {
      info.steps = task->steps;
      info.children = static_cast<std::uint32_t>(task->children + task->maps->items);
      info.children_finished = static_cast<std::uint32_t>(task->ended + task->maps->ended);
      for (const Stream& stream : *task->streams)
        info.streams.edit().push_back({stream.name, stream.next});
    }
    if (is_finished(job.status)) info.finished = job.finished;
    if (const auto life = life_of(state_, job)) {
      info.options.edit().ttl = life;
      info.expires_within = span(job.born + *life - now_.elapsed);
    }
    if (const Wait& wait = job.extras->wait; wait.at) {
      info.requeue_within = span(*wait.at - now_.wall);
    } else if (job.status == Status::scheduled || wait.timed) {
      info.requeue_within = span(job.due - now_.elapsed);
    }
    if (job.status == Status::running && !job.at_most_once()) {
      info.requeue_within = span(job.lease.deadline - now_.active);
    }
    if (with_payloads) {
      info.body = state_.read(job.body);
      info.result = state_.read(job.result);
    }
    return info;
  }

  Millis oldest_ready(const Queue& queue) {
    Millis oldest{0};
    if (queue.counts[Status::ready] == 0) return oldest;
    for (const auto group :
         {status_group(queue.number, Status::ready), aside_group(queue.number)}) {
      if (const auto first = state_.by_status.first(group))
        oldest = std::max(oldest, span(now_.elapsed - state_.jobs.at(first->item).due));
    }
    return oldest;
  }

  QueueInfo describe(const Queue& queue) {
    return {.name = queue.name,
            .counts = queue.counts,
            .jobs_in = queue.jobs_in,
            .jobs_out = queue.jobs_out,
            .age = span(now_.elapsed - queue.created),
            .idle = span(now_.elapsed - queue.used),
            .pause = queue.pause,
            .settings = queue.settings,
            .oldest_ready = oldest_ready(queue),
            .declared = queue.declared,
            .named = queue.named,
            .actors = queue.actors,
            .timings = queue.timings,
            .deleted = queue.deleted};
  }

  State& state_;
  LogTime now_;
  Budget budget_{state_};
  JobPage page_;
  std::size_t page_bytes_ = 0;
};

}  // namespace

Reply answer(State& state, const LogTime& now, const Query& query) {
  Reader reader{state, now};
  return std::visit(reader, query);
}

}  // namespace muster::runtime
