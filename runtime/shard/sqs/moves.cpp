#include "runtime/shard/sqs/moves.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"
#include "runtime/shard/dispatch/claims.hpp"
#include "runtime/shard/jobs/adding.hpp"
#include "runtime/shard/jobs/endings.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/sqs/messages.hpp"

namespace muster::runtime {
namespace {

constexpr std::uint32_t move_steps_per_second = 10;
constexpr std::size_t move_step_bytes = 4 << 20;

/// Returns how many bytes it has copied.
std::size_t move_job(Turn& turn, Job& job, const std::string& to, Message message) {
  NewJob copy = copy_of(job, to);
  std::size_t bytes = message.weight();
  charge(turn.state, bytes);
  message.delay = Millis{0};
  copy.options.message = std::move(message);
  const std::string why = job.error.empty() ? "" : ": " + job.error;
  FollowUp letter = follow_up_of(job, std::move(copy));
  letter.cause = "moved from " + to_string(job.id) + why;
  bytes += send_job(turn, std::move(letter), job.body);
  cancel_job(turn, job, clip("moved to queue '" + printable(to) + "'" + why, limits::error_bytes));
  return bytes;
}

/// With those behind a key, or a group's messages would arrive out of order.
Job* first_ready_job(State& state, const Queue& queue) {
  auto first = state.by_status.first(status_group(queue.number, Status::ready));
  const auto aside = state.by_status.first(aside_group(queue.number));
  if (!first || (aside && aside->order < first->order)) first = aside;
  return first ? &state.jobs.edit_at(first->item) : nullptr;
}

/// It starts afresh, and is no repeat of what was first sent.
Message renewed(Message message) {
  message.dedup.clear();
  message.id.reset();
  message.sent = message.first_received = std::nullopt;
  message.receives = 0;
  message.source.clear();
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
  if (next_move(queue)) return Error{ErrorCode::conflict, "the queue has a move task that runs"};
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
  if (!next_move(queue) || queue.declared->moves.front().number != cancel.number)
    return Error{ErrorCode::no_job, "no such move task runs"};
  MoveTask& task = queue.declared.edit().moves.front();
  task.state = MoveTask::State::cancelled;
  return Count{task.moved};
}

std::optional<ElapsedTime> next_move(const Queue& queue) {
  const std::vector<MoveTask>& moves = queue.declared->moves;
  if (moves.empty() || moves.front().state != MoveTask::State::running) return std::nullopt;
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
      task.state = MoveTask::State::completed;
      break;
    }
    if (job->extras->behind_key) {  // It must not overtake the first of its group.
      const std::string key = claim_key(ClaimKind::key, queue.name, job->options.scheduling->key);
      job = &turn.state.jobs.edit_at(turn.state.claims.at(key).holder.number);
      if (job->status != Status::ready) {
        task.due = turn.now.elapsed + std::chrono::seconds{1};
        break;
      }
    }
    if (moved == share || bytes >= move_step_bytes) break;
    const Message& message = *job->options.message;
    const std::string to = task.destination.empty() ? message.source : task.destination;
    if (to.empty() || (!task.sources.empty() && std::ranges::count(task.sources, to) == 0)) {
      task.state = MoveTask::State::failed;
      break;
    }
    bytes += move_job(turn, *job, to, renewed(message));
  }
  return moved;
}

}  // namespace muster::runtime
