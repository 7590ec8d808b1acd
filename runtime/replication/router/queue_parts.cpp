#include "runtime/replication/router/queue_parts.hpp"

#include <memory>

#include "runtime/model/limits.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

/// Past this many, the widths are forgotten and learnt again.
constexpr std::size_t max_known_widths = 10'000;

/// Merges one part's ready jobs into those of the others, and keeps what fits in one reply.
void merge_peeked(const PeekQueue& peek, std::vector<JobInfo>& jobs, std::vector<JobInfo>&& more) {
  // Not std::merge: the wall clock can go back, so a part's jobs need not be sorted by it.
  std::vector<JobInfo> merged;
  const std::size_t count = std::min(peek.count, limits::jobs_per_reply);
  auto left = jobs.begin();
  auto right = more.begin();
  for (std::size_t bytes = 0; merged.size() < count && bytes < limits::reply_bytes &&
                              (left != jobs.end() || right != more.end());) {
    const bool take_right =
        left == jobs.end() ||
        (right != more.end() && (right->created < left->created) != peek.newest_first);
    bytes += merged.emplace_back(std::move(take_right ? *right++ : *left++)).body.size();
  }
  jobs = std::move(merged);
}

}  // namespace

ShardClient& QueueParts::client(const std::string& queue, ShardId part) {
  return clients_[shard_of_queue(queue, static_cast<ShardId>(clients_.size()), part)];
}

ShardId QueueParts::known_width(const std::string& queue) const {
  const auto wide = wide_.find(queue);
  return wide != wide_.end() ? wide->second.width : ShardId{1};
}

ShardId QueueParts::next_part(const std::string& queue) {
  const auto slot = wide_.find(queue);
  if (slot == wide_.end()) return 0;
  Wide& wide = slot->second;
  return wide.turn = static_cast<ShardId>((wide.turn + 1) % wide.width);
}

ShardId QueueParts::choose(const Add& add) {
  const std::string& affinity = add.affinity();
  if (!affinity.empty()) return part_of_key(affinity, known_width(add.job.queue));
  return add.max_length ? 0 : next_part(add.job.queue);  // The home refuses MAXLEN.
}

void QueueParts::add(Add&& add, ShardId part, Answer answer) {
  if (!add.affinity().empty()) {
    KeyedAdds& adds = keyed_[add.job.queue];
    if (adds.under_way == 0) adds.width = known_width(add.job.queue);
    if (adds.width == known_width(add.job.queue) && adds.held.empty())
      return add_keyed(adds, ++adds.last, std::move(add), std::move(answer));
    adds.held.try_emplace(++adds.last, std::move(add), std::move(answer));
    return;
  }
  ShardClient& to = client(add.job.queue, part);
  Answer learning = [this, queue = add.job.queue, answer = std::move(answer)](Reply&& reply) {
    if (const auto* added = std::get_if<Added>(&reply)) learn(queue, added->width);
    answer(std::move(reply));
  };
  to.write(std::move(add), std::move(learning));
}

void QueueParts::configure(Configure configure, Answer answer) {
  ShardClient& home = client(configure.queue);
  if (!configure.change.shards)
    return home.write(std::move(configure), after_sharing(std::move(answer)));
  // The home checks this too, but cannot see the jobs of the other parts.
  show(configure.queue, [this, &home, configure, answer = std::move(answer)](Reply&& reply) {
    if (std::holds_alternative<Error>(reply)) return answer(std::move(reply));
    if (const auto* queue = std::get_if<QueueInfo>(&reply)) {
      auto refusal =
          check_width(*queue, configure.change.width(), static_cast<ShardId>(clients_.size()));
      if (refusal) return answer(std::move(*refusal));
    }
    home.write(configure, after_sharing(answer));
  });
}

void QueueParts::pause(SetPause pause, Answer answer) {
  ShardClient& home = client(pause.queue);
  home.write(std::move(pause), after_sharing(std::move(answer)));
}

void QueueParts::drop(const std::string& queue, Answer answer) {
  show(queue, [this, queue, answer = std::move(answer)](Reply&& reply) {
    if (std::holds_alternative<Error>(reply)) return answer(std::move(reply));
    const auto* whole = std::get_if<QueueInfo>(&reply);
    if (whole == nullptr) return answer(Count{0});
    // One that only seems gone may still have names to forget.
    const Count existed{whole->is_gone() ? 0U : 1U};
    const Answer emptied = [existed, answer](Reply&& outcome) {
      std::holds_alternative<Error>(outcome) ? answer(std::move(outcome)) : answer(existed);
    };
    client(queue).write(DropQueue{queue}, after_sharing([this, queue, emptied](Reply&& begun) {
                          if (std::holds_alternative<Error>(begun))
                            return emptied(std::move(begun));
                          const ShardId width = known_width(queue);
                          const Answer all = gather_copies(width, "queue", emptied);
                          for (ShardId part = 0; part < width; ++part)
                            await_deletion(queue, part, all);
                        }));
  });
}

/// Each question is an entry, and each entry takes the deletion a slice further.
void QueueParts::await_deletion(const std::string& queue, ShardId part, Answer answer) {
  client(queue, part)
      .write(DropQueue{queue, /*only_ask=*/true},
             [this, queue, part, answer = std::move(answer)](Reply&& reply) {
               const auto* left = std::get_if<Count>(&reply);
               if (left != nullptr && left->jobs > 0) return await_deletion(queue, part, answer);
               answer(left != nullptr ? Reply{Done{}} : std::move(reply));
             });
}

void QueueParts::show(const std::string& queue, Answer answer) {
  client(queue).read(ShowQueue{queue}, [this, answer = std::move(answer)](Reply&& reply) {
    auto* home = std::get_if<QueueInfo>(&reply);
    home != nullptr ? add_other_parts(std::move(*home), answer) : answer(std::move(reply));
  });
}

void QueueParts::complete(QueuePage page, Answer answer) {
  if (page.queues.empty()) return answer(std::move(page));
  const auto whole = std::make_shared<QueuePage>(std::move(page));
  const std::size_t queues = whole->queues.size();
  const Answer join = gather(queues, Done{}, [whole, answer = std::move(answer)](Reply&& reply) {
    std::erase_if(whole->queues, std::mem_fn(&QueueInfo::is_gone));
    std::holds_alternative<Error>(reply) ? answer(std::move(reply)) : answer(std::move(*whole));
  });
  for (std::size_t i = 0; i < queues; ++i) {
    add_other_parts(std::move(whole->queues[i]), [whole, i, join](Reply&& reply) {
      auto* queue = std::get_if<QueueInfo>(&reply);
      if (queue == nullptr) return join(std::move(reply));
      whole->queues[i] = std::move(*queue);
      join(Done{});
    });
  }
}

void QueueParts::peek(const PeekQueue& peek, Answer answer) {
  with_width(peek.queue, std::move(answer), [this, peek](ShardId width, Answer answer) {
    const Answer merged =
        gather(width, JobPage{}, std::move(answer), [peek](Reply& sum, Reply&& part) {
          merge_peeked(peek, std::get<JobPage>(sum).jobs, std::move(std::get<JobPage>(part).jobs));
        });
    for (ShardId part = 0; part < width; ++part) client(peek.queue, part).read(peek, merged);
  });
}

void QueueParts::scan(const ScanJobs& scan, Answer answer) {
  const std::string queue = scan.queue.value_or("");
  with_width(queue, std::move(answer), [this, scan, queue](ShardId width, Answer answer) {
    const ShardId home = shard_of_queue(queue, static_cast<ShardId>(clients_.size()));
    scan_shards<JobPage>(clients_, home, width, scan, std::move(answer));
  });
}

void QueueParts::add_keyed(KeyedAdds& adds, std::uint64_t number, Add&& add, Answer answer) {
  add.width = adds.width;
  ++adds.under_way;
  ShardClient& to = client(add.job.queue, part_of_key(add.affinity(), add.width));
  Answer settle = [this, &adds, number, queue = add.job.queue, origin = add.origin, once = add.once,
                   cause = add.cause, answer = std::move(answer)](Reply&& reply) mutable {
    if (auto* returned = std::get_if<Misrouted>(&reply)) {
      learn(queue, returned->width);
      adds.held.try_emplace(
          number,
          Add{.job = std::move(returned->job), .origin = origin, .once = once, .cause = cause},
          std::move(answer));
    } else {
      answer(std::move(reply));
    }
    if (--adds.under_way > 0) return;
    if (adds.held.empty()) return static_cast<void>(keyed_.erase(queue));
    adds.width = known_width(queue);
    for (auto& [place, held] : std::exchange(adds.held, {}))
      add_keyed(adds, place, std::move(held.first), std::move(held.second));
  };
  to.write(std::move(add), std::move(settle));
}

void QueueParts::learn(const std::string& queue, ShardId width) {
  if (width == 1 || width <= known_width(queue)) return;
  if (wide_.size() >= max_known_widths) wide_.clear();
  wide_[queue].width = width;
}

void QueueParts::with_width(const std::string& queue, Answer answer,
                            std::function<void(ShardId, Answer)> proceed) {
  client(queue).read(ShowQueue{queue},
                     [answer = std::move(answer), proceed = std::move(proceed)](Reply&& reply) {
                       if (std::holds_alternative<Error>(reply)) return answer(std::move(reply));
                       const auto* home = std::get_if<QueueInfo>(&reply);
                       proceed(home != nullptr ? home->settings.width() : ShardId{1}, answer);
                     });
}

/// Takes the home's reply to a change of settings, and answers once every part has them.
Answer QueueParts::after_sharing(Answer answer) {
  return [this, answer = std::move(answer)](Reply&& reply) {
    const auto* copy = std::get_if<QueueCopy>(&reply);
    if (copy == nullptr) return answer(std::move(reply));
    const ShardId width = copy->settings.width();
    const Answer shared = gather_copies(width - 1, "queue", answer);
    for (ShardId part = 1; part < width; ++part) client(copy->queue, part).write(*copy, shared);
    learn(copy->queue, width);
  };
}

void QueueParts::add_other_parts(QueueInfo home, Answer answer) {
  const ShardId width = home.settings.width();
  if (width == 1) return answer(std::move(home));
  const ShowQueue show{home.name};
  const Answer sum = gather(width - 1, std::move(home), std::move(answer));
  for (ShardId part = 1; part < width; ++part) client(show.queue, part).read(show, sum);
}

}  // namespace muster::runtime
