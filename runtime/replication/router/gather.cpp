#include "runtime/replication/router/gather.hpp"

#include <memory>

namespace muster::runtime {
namespace {

struct Gathering {
  std::size_t parts;
  Reply sum;
  Answer answer;
  Fold fold;
  std::optional<Error> error;

  void take(Reply&& reply) {
    if (auto* refusal = std::get_if<Error>(&reply); refusal == nullptr) {
      fold(sum, std::move(reply));
    } else if (!error || error->code == ErrorCode::unavailable) {
      error = std::move(*refusal);
    }
    if (--parts > 0) return;
    if (!error) return answer(std::move(sum));
    const auto* changed = std::get_if<Count>(&sum);
    answer(after_changing(changed != nullptr ? changed->jobs : 0, std::move(*error)));
  }
};

}  // namespace

void add_up(Reply& sum, Reply&& part) {
  if (sum.index() != part.index()) return;
  if (const auto* count = std::get_if<Count>(&part)) {
    std::get<Count>(sum).jobs += count->jobs;
  } else if (const auto* totals = std::get_if<Totals>(&part)) {
    std::get<Totals>(sum).queues += totals->queues;
    std::get<Totals>(sum).counts += totals->counts;
  } else if (const auto* queue = std::get_if<QueueInfo>(&part)) {
    auto& whole = std::get<QueueInfo>(sum);
    whole.counts += queue->counts;
    whole.jobs_in += queue->jobs_in;
    whole.jobs_out += queue->jobs_out;
    if (queue->named) whole.named.edit() += *queue->named;
    if (queue->actors) whole.actors.edit() += *queue->actors;
    if (queue->timings) whole.timings.edit() += *queue->timings;
    whole.idle = std::min(whole.idle, queue->idle);
    whole.oldest_ready = std::max(whole.oldest_ready, queue->oldest_ready);
  }
}

Answer gather(std::size_t parts, Reply start, Answer answer, Fold fold) {
  if (parts == 0) {
    answer(std::move(start));
    return [](Reply&&) {};
  }
  auto all = std::make_shared<Gathering>(
      Gathering{parts, std::move(start), std::move(answer), std::move(fold)});
  return [all](Reply&& reply) { all->take(std::move(reply)); };
}

Answer gather_copies(std::size_t copies, const char* what, Answer answer) {
  return gather(copies, Done{}, [what, answer = std::move(answer)](Reply&& outcome) {
    if (!std::holds_alternative<Error>(outcome)) return answer(Done{});
    answer(Error{ErrorCode::unknown,
                 std::string{"the change is made, but one of the "} + what +
                     "'s shards did not answer; it will get the change when it is back"});
  });
}

Error after_changing(std::uint64_t jobs, Error error) {
  if (jobs == 0 || error.code != ErrorCode::unavailable) return error;
  return {ErrorCode::unknown,
          "only " + std::to_string(jobs) + " jobs were changed before a shard stopped answering"};
}

}  // namespace muster::runtime
