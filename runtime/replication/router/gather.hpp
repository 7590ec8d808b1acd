#pragma once

// One answer out of the replies of several shards.

#include <cstdint>
#include <functional>

#include "runtime/replication/router/shard_client.hpp"
#include "runtime/shard/queries.hpp"

namespace muster::runtime {

using Fold = std::function<void(Reply& sum, Reply&& part)>;

/// Adds a Count, Totals or QueueInfo to one of its kind, and ignores any other reply.
void add_up(Reply& sum, Reply&& part);

/// An answer that takes `parts` replies. It passes on their sum, or else an error. With no parts,
/// that happens at once.
Answer gather(std::size_t parts, Reply start, Answer answer, Fold fold = add_up);

/// The error for an operation that has changed some jobs. UNAVAILABLE would promise that it has
/// not.
Error after_changing(std::uint64_t jobs, Error error);

/// A `gather` for the copies of a change that its home has made, to `what`: "queue" or "topic".
Answer gather_copies(std::size_t copies, const char* what, Answer answer);

/// The next page of a scan that goes over `count` shards in turn, starting at shard `first`. The
/// cursor's high bits say how far it has come.
template <class Page, class Scan>
void scan_shards(std::vector<ShardClient>& clients, ShardId first, std::size_t count, Scan scan,
                 Answer answer) {
  const std::size_t position = scan.cursor / shard_cursor_end;
  if (position >= count) return answer(Page{});
  scan.cursor %= shard_cursor_end;
  clients[(first + position) % clients.size()].read(
      Query{std::move(scan)}, [position, count, answer = std::move(answer)](Reply&& reply) {
        Page* page = nullptr;
        if constexpr (std::is_same_v<Page, TopicPage>) {
          page = topic_reply<Page>(reply);
        } else {
          page = std::get_if<Page>(&reply);
        }
        if (page != nullptr) page->cursor = cursor_across(page->cursor, position, count);
        answer(std::move(reply));
      });
}

}  // namespace muster::runtime
