#include "runtime/shard/jobs/finding.hpp"

#include <algorithm>

#include "runtime/shard/backfill.hpp"
#include "runtime/shard/dispatch/claims.hpp"

namespace muster::runtime {
namespace {

/// Finished jobs are listed in the order of finishing, so each page must sort them all. Past this
/// many, that takes longer than it is likely to save.
constexpr std::uint64_t most_to_sort = 50'000;

bool names_a_key(const ScanJobs& scan) { return scan.filter.key && !scan.filter.key->empty(); }

std::size_t shortlist_size(const ScanJobs& scan) {
  return std::clamp(scan.count, scan.filter.empty() ? 1 : limits::slice, limits::jobs_per_reply);
}

Shortlist first_of(std::vector<Shortlist::Item> items, std::size_t count) {
  std::sort(items.begin(), items.end(),
            [](const auto& a, const auto& b) { return a.cursor < b.cursor; });
  const Cursor next = items.size() > count ? items[count].cursor : 0;
  items.resize(std::min(count, items.size()));
  return {std::move(items), next};
}

Shortlist shortlist_of_key(State& state, const std::string& key, const ScanJobs& scan,
                           const Queue* queue) {
  const std::size_t count = shortlist_size(scan);
  std::vector<IndexKey> entries = state.by_key.read(key_group(key), scan.cursor, count + 1);
  Shortlist list;
  if (entries.size() > count) {
    list.next = entries.back().order;
    entries.pop_back();
  }
  for (const IndexKey& entry : entries) {
    if (queue == nullptr || entry.item == queue->number)
      list.items.push_back({entry.order, entry.order});
  }
  return list;
}

/// A key's unfinished jobs, without going through all that it has had. Their places are the cursor.
Shortlist shortlist_of_line(State& state, const std::string& key, const ScanJobs& scan,
                            const Queue& queue) {
  const std::size_t count = shortlist_size(scan);
  std::vector<Shortlist::Item> items;
  for (const ClaimKind kind : {ClaimKind::key, ClaimKind::delayed}) {
    const Claim* line = state.claims.find(claim_key(kind, queue.name, key));
    if (line == nullptr) continue;
    if (const Job& holder = state.jobs.at(line->holder.number); holder.place >= scan.cursor)
      items.push_back({holder.place, holder.id.number});
    if (line->behind == 0) continue;
    for (const IndexKey& entry : state.waiting.read(line->group, scan.cursor, count + 1))
      items.push_back({entry.order, entry.item});
  }
  return first_of(std::move(items), count);
}

/// Up to `count` entries, from `from` on, of each listing that has jobs of those statuses.
std::vector<IndexKey> read_listings(State& state, const Queue& queue,
                                    const std::vector<Status>& statuses, std::uint64_t from,
                                    std::size_t count) {
  std::vector<IndexKey> entries;
  const auto read = [&](std::uint64_t group) {
    std::ranges::copy(state.by_status.read(group, from, count), std::back_inserter(entries));
  };
  for (std::size_t number = 0; number < status_count; ++number) {
    const auto status = static_cast<Status>(number);
    if (queue.counts[status] == 0 || !is_among(status, statuses)) continue;
    read(status_group(queue.number, status));
    if (status == Status::ready && queue.aside > 0) read(aside_group(queue.number));
  }
  return entries;
}

/// An unfinished job has the same place in the listing of each status, which serves as the cursor.
Shortlist shortlist_of_unfinished(State& state, const ScanJobs& scan, const Queue& queue) {
  const std::size_t count = shortlist_size(scan);
  std::vector<Shortlist::Item> items;
  for (const IndexKey& entry : read_listings(state, queue, scan.statuses, scan.cursor, count + 1))
    items.push_back({entry.order, entry.item});
  return first_of(std::move(items), count);
}

std::optional<Shortlist> shortlist_of_any(State& state, const ScanJobs& scan, const Queue& queue) {
  std::uint64_t jobs = 0;
  for (std::size_t number = 0; number < status_count; ++number) {
    if (is_among(static_cast<Status>(number), scan.statuses)) jobs += queue.counts.jobs.at(number);
  }
  if (jobs > most_to_sort) return std::nullopt;
  std::vector<Shortlist::Item> items;
  for (const IndexKey& entry : read_listings(state, queue, scan.statuses, 0, jobs)) {
    if (entry.item >= scan.cursor) items.push_back({entry.item, entry.item});
  }
  return first_of(std::move(items), shortlist_size(scan));
}

}  // namespace

bool is_among(Status status, const std::vector<Status>& statuses) {
  return statuses.empty() || std::ranges::find(statuses, status) != statuses.end();
}

bool passes(const Job& job, const std::vector<Status>& statuses, const JobFilter& filter) {
  const Scheduling& scheduling = *job.options.scheduling;
  const bool by_time = filter.finished_from || filter.finished_before;
  return is_among(job.status, statuses) &&
         filter.tenant.value_or(scheduling.tenant) == scheduling.tenant &&
         filter.key.value_or(scheduling.key) == scheduling.key &&
         (!filter.error || job.error.find(*filter.error) != std::string::npos) &&
         (!by_time || (is_finished(job.status) && filter.finished_from <= job.finished &&
                       job.finished < filter.finished_before.value_or(WallTime::max())));
}

std::uint64_t key_group(std::string_view key) {
  return stable_hash(key) >> 1;  // An index needs the number after a group's too.
}

std::optional<IndexKey> key_listing(State& state, const Job& job) {
  const std::string& key = job.options.scheduling->key;
  if (key.empty() || state.header.level < 3) return std::nullopt;
  const Backfill* backfill = find_backfill(state);
  if (backfill != nullptr && job.place <= backfill->last_place &&
      job.id.number >= backfill->next_job)
    return std::nullopt;
  return IndexKey{key_group(key), job.id.number, job.queue};
}

bool goes_in_order(const State& state, const ScanJobs& scan) {
  return !scan.queue || *scan.in_order || (names_a_key(scan) && state.header.level >= 3);
}

std::optional<Shortlist> shortlist(State& state, const ScanJobs& scan, const Queue* queue) {
  const bool by_key = names_a_key(scan);
  const bool only_unfinished =
      !scan.statuses.empty() && std::ranges::none_of(scan.statuses, is_finished);
  if (by_key && only_unfinished && queue != nullptr && state.header.level >= 3)
    return shortlist_of_line(state, scan.filter.key.value_or(""), scan, *queue);
  if (by_key && has_whole_indexes(state))
    return shortlist_of_key(state, scan.filter.key.value_or(""), scan, queue);
  if (queue == nullptr) return std::nullopt;
  // A scan by key must keep its kind of cursor, since the index may be whole by its next page.
  if (!by_key && only_unfinished) return shortlist_of_unfinished(state, scan, *queue);
  return shortlist_of_any(state, scan, *queue);
}

}  // namespace muster::runtime
