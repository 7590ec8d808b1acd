#include "runtime/shard/sqs/moves.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/jobs/life_cycle.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/declared.hpp"
#include "runtime/shard/sqs/messages.hpp"

namespace muster::runtime {
namespace {

constexpr std::uint32_t move_steps_per_second = 10;
constexpr std::size_t move_step_bytes = 4 << 20;

std::string cause_of_move(const Job& job) { return job.error.empty() ? "" : ": " + job.error; }

void end_as_moved(Turn& turn, Job& job, const std::string& to) {
  const std::string reason = "moved to queue '" + printable(to) + "'" + cause_of_move(job);
  cancel_job(turn, job, clip(reason, limits::error_bytes));
}

bool has_running_move(const Queue& queue) {
  const std::vector<MoveTask>& moves = queue.declared->moves;
  return !moves.empty() && moves.front().state == MoveTask::State::running;
}

bool is_offered(const Job& job) { return job.extras->wait.what == Wait::For::move; }

/// With `offered`, the job waits for the answer. Returns how many bytes it has copied.
std::size_t move_job(Turn& turn, Job& job, const std::string& to, Message message,
                     Since<3, Offered> offered = {}) {
  NewJob copy = copy_of(job, to);
  std::size_t bytes = message.weight();
  charge(turn.state, bytes);
  message.delay = Millis{0};
  copy.options.message = std::move(message);
  FollowUp letter = follow_up_of(job, std::move(copy));
  letter.cause = "moved from " + to_string(job.id) + cause_of_move(job);
  const bool waits = letter.only_if_declared = static_cast<bool>(offered);
  letter.offered = std::move(offered);
  bytes += send_job(turn, std::move(letter), job.body);
  waits ? suspend_job(turn, job, {Wait::For::move}) : end_as_moved(turn, job, to);
  return bytes;
}

/// With those behind a key, or a group's messages would arrive out of order.
Job* first_ready_job(State& state, const Queue& queue) {
  auto first = state.by_status.first(status_group(queue.number, Status::ready));
  const auto aside = state.by_status.first(aside_group(queue.number));
  if (!first || (aside && aside->order < first->order)) first = aside;
  return first ? &state.jobs.edit_at(first->item) : nullptr;
}

/// The first job of its group that has not been offered yet. No other may overtake it.
Job& first_of_group(State& state, const Queue& queue, Job& job) {
  if (!job.extras->behind_key) return job;
  const Claim& line =
      state.claims.at(claim_key(ClaimKind::key, queue.name, job.options.scheduling->key));
  JobNumber first = line.holder.number;
  const auto most = std::min<std::size_t>(queue.counts[Status::waiting], limits::moves_per_second);
  for (const IndexKey& next : state.waiting.read(line.group, 0, most)) {
    if (!is_offered(state.jobs.at(first))) break;
    first = next.item;
  }
  return state.jobs.edit_at(first);
}

/// It starts afresh, and is no repeat of what was first sent.
Message renewed(Message message) {
  message.dedup.clear();
  message.id.reset();
  message.sent = message.first_received = std::nullopt;
  message.receives = 0;
  message.source.clear();
  message.receipt = {};
  return message;
}

}  // namespace

NewJob copy_of(const Job& job, const std::string& queue) {
  NewJob copy{queue};
  if (const Box<Scheduling>& original = job.options.scheduling) {
    copy.options.scheduling = Scheduling{
        .priority = original->priority, .key = original->key, .tenant = original->tenant};
  }
  return copy;
}

bool move_to_dead_letters(Turn& turn, Job& job) {
  const Queue& queue = turn.queue_of(job);
  const std::string to = queue.settings.dead_letter_queue.value_or("");
  // Steps and a parent cannot come along, so such a job stays to be redriven.
  if (!queue.declared || to.empty() || turn.state.takes_steps(job) || job.extras->parent)
    return false;
  Message message = message_of(job);
  message.source = queue.name;
  move_job(turn, job, to, std::move(message));
  return true;
}

Reply apply(Turn& turn, Queue& queue, const StartMove& start) {
  if (has_running_move(queue))
    return Error{ErrorCode::conflict, "the queue has a move task that runs"};
  std::vector<MoveTask>& moves = queue.declared.edit().moves;
  if (moves.size() == limits::kept_moves) moves.pop_back();
  moves.insert(moves.begin(), {.number = turn.next_number(),
                               .destination = start.destination,
                               .rate = start.rate,
                               .started = turn.now.wall,
                               .wanted = queue.counts[Status::ready],
                               .due = turn.now.elapsed,
                               .sources = start.sources});
  return Count{moves.front().number};
}

Reply apply(Turn& /*turn*/, Queue& queue, const CancelMove& cancel) {
  if (!has_running_move(queue) || queue.declared->moves.front().number != cancel.number)
    return Error{ErrorCode::no_job, "no such move task runs"};
  MoveTask& task = queue.declared.edit().moves.front();
  task.state = MoveTask::State::cancelled;
  return Count{task.moved};
}

std::optional<ElapsedTime> next_move(const Queue& queue) {
  const std::vector<MoveTask>& moves = queue.declared->moves;
  if (!has_running_move(queue) || moves.front().unanswered) return std::nullopt;
  return moves.front().due;
}

std::uint32_t run_move(Turn& turn, Queue& queue) {
  if (const auto due = next_move(queue); !due || *due > turn.now.elapsed) return 0;
  MoveTask& task = queue.declared.edit().moves.front();
  const std::uint32_t rate = task.rate.value_or(limits::moves_per_second);
  const std::uint32_t share = (rate + move_steps_per_second - 1) / move_steps_per_second;
  task.due = turn.now.elapsed + Micros{std::chrono::seconds{share}} / rate;
  std::uint32_t moved = 0;
  for (std::size_t bytes = 0; !turn.low_on_space; ++moved, ++task.moved) {
    Job* job = first_ready_job(turn.state, queue);
    if (job == nullptr || job->place > task.number) {
      if (task.unanswered) {
        task.due = turn.now.elapsed;
      } else {
        task.state = MoveTask::State::completed;
      }
      break;
    }
    job = &first_of_group(turn.state, queue, *job);
    if (job->status != Status::ready) {
      task.due = turn.now.elapsed + std::chrono::seconds{1};
      break;
    }
    if (moved == share || bytes >= move_step_bytes) break;
    const Message& message = *job->options.message;
    const std::string to = task.destination.empty() ? message.source : task.destination;
    if (to.empty() || (!task.sources.empty() && std::ranges::count(task.sources, to) == 0)) {
      task.state = MoveTask::State::failed;
      break;
    }
    Since<3, Offered> offered;
    if (turn.state.header.level >= 3) {
      offered = Offered{job->id, queue.name, task.number};
      ++task.unanswered.edit();
    }
    bytes += move_job(turn, *job, to, renewed(message), std::move(offered));
  }
  return moved;
}

void apply_letter(Turn& turn, OfferAnswered&& answer) {
  if (Job* job = turn.edit_job(answer.offered.job); job != nullptr && is_offered(*job))
    answer.taken ? end_as_moved(turn, *job, answer.by) : enqueue_job(turn, *job);
  const Queue* known = turn.state.find_queue(answer.offered.queue);
  if (known == nullptr || !known->declared) return;
  Queue& queue = turn.state.queues.edit_at(known->number);
  std::vector<MoveTask>& moves = queue.declared.edit().moves;
  const auto task = std::ranges::find(moves, answer.offered.task, &MoveTask::number);
  if (task == moves.end() || !task->unanswered) return;
  if (--task->unanswered.edit() == 0) task->unanswered = {};
  if (!answer.taken) {
    --task->moved;
    task->turned_away = true;
    if (task->state == MoveTask::State::running) task->state = MoveTask::State::failed;
  }
  plan_upkeep(turn, queue);
}

void withdraw_offers(Turn& turn, Queue& queue) {
  const std::uint64_t waiting = status_group(queue.number, Status::waiting);
  for (const IndexKey& key : turn.state.by_status.read(waiting, 0, queue.counts[Status::waiting])) {
    if (is_offered(turn.state.jobs.at(key.item)))
      enqueue_job(turn, turn.state.jobs.edit_at(key.item));
  }
  for (MoveTask& task : queue.declared.edit().moves) task.unanswered = {};
  plan_upkeep(turn, queue);
}

}  // namespace muster::runtime
