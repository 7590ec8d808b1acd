#include "runtime/replication/router/actor_queues.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/weight.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

/// Past this many, they are forgotten and asked for again.
constexpr std::size_t max_declared = 10'000;

/// Merges one part's actors into those of the others. The page ends where the first part's does,
/// since that part may have more before the others' next.
void merge_actors(std::size_t count, ActorPage& page, ActorPage&& more) {
  if (page.next.empty() || (!more.next.empty() && more.next < page.next)) page.next = more.next;
  std::vector<ActorInfo>& actors = page.actors;
  std::ranges::move(more.actors, std::back_inserter(actors));
  std::ranges::sort(actors, {}, &ActorInfo::key);
  std::size_t kept = 0;
  for (std::size_t bytes = 0;
       kept < actors.size() && (page.next.empty() || actors[kept].key <= page.next); ++kept) {
    if (kept == count || bytes >= limits::reply_bytes) {
      page.next = actors[kept - 1].key;
      break;
    }
    bytes += weight(actors[kept]);
  }
  actors.resize(kept);
}

}  // namespace

void ActorQueues::declare(const std::string& queue, Answer answer,
                          std::function<void(ShardId, Answer)> proceed) {
  if (const auto known = widths_.find(queue); known != widths_.end())
    return proceed(known->second, std::move(answer));
  parts_.client(queue).write(
      Configure{queue, {.actors = true}},
      [this, queue, answer = std::move(answer), proceed = std::move(proceed)](Reply&& reply) {
        // The caller's own command has not been sent, whatever has become of this one.
        if (auto* error = std::get_if<Error>(&reply)) {
          if (error->code == ErrorCode::unknown) error->code = ErrorCode::unavailable;
          return answer(std::move(reply));
        }
        const auto* copy = std::get_if<QueueCopy>(&reply);
        const ShardId width = copy != nullptr ? copy->settings.width() : ShardId{1};
        // Ahead of the outbox, so that the parts have it before whatever this router sends next.
        for (ShardId part = 1; part < width; ++part)
          parts_.client(queue, part).write(*copy, [](Reply&&) {});
        if (widths_.size() >= max_declared) widths_.clear();
        widths_[queue] = width;
        parts_.learn(queue, width);
        proceed(width, answer);
      });
}

void ActorQueues::declare(const std::string& queue) {
  declare(
      queue, [](Reply&&) {}, [](ShardId, const Answer&) {});
}

void ActorQueues::host(HostActors host, Answer answer) {
  const std::string queue = host.queue;
  declare(queue, std::move(answer), [this, host = std::move(host)](ShardId width, Answer answer) {
    parts_.client(host.queue).write(host, std::move(answer));
    for (ShardId part = 1; part < width; ++part)
      parts_.client(host.queue, part).write(host, [](Reply&&) {});
  });
}

void ActorQueues::scan(ScanActors scan, Answer answer) {
  const std::string queue = scan.queue;
  parts_.with_width(
      queue, std::move(answer),
      [this, scan = std::move(scan)](ShardId width, Answer answer) mutable {
        constexpr std::uint32_t unevenness = 100;
        const std::uint32_t count = std::clamp(scan.count, 1U, limits::jobs_per_reply);
        const Answer merged =
            gather(width, ActorPage{}, std::move(answer), [count](Reply& sum, Reply&& part) {
              merge_actors(count, std::get<ActorPage>(sum), std::get<ActorPage>(std::move(part)));
            });
        scan.count = std::min(count, count / width + unevenness);
        for (ShardId part = 0; part < width; ++part)
          parts_.client(scan.queue, part).read(Query{scan}, merged);
      });
}

}  // namespace muster::runtime
