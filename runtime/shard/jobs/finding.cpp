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

/// Of the label that is likely to have the fewest jobs, if the scan names one.
std::optional<std::uint64_t> group_for(const JobFilter& filter) {
  if (filter.name) return label_group(LabelKind::name, *filter.name);
  if (filter.key && !filter.key->empty()) return label_group(LabelKind::key, *filter.key);
  if (filter.tenant && !filter.tenant->empty())
    return label_group(LabelKind::tenant, *filter.tenant);
  return std::nullopt;
}

void for_each_label(State& state, const Job& job, void (Index::*change)(const IndexKey&)) {
  if (!job.options.scheduling || state.header.level < 3) return;
  const Backfill* backfill = find_backfill(state);
  if (backfill != nullptr && job.place <= backfill->last_place &&
      job.id.number >= backfill->next_job)
    return;
  const auto visit = [&](LabelKind kind, const std::string& label) {
    if (!label.empty())
      (state.by_label.*change)({label_group(kind, label), job.id.number, job.queue});
  };
  visit(LabelKind::key, job.options.scheduling->key);
  visit(LabelKind::tenant, job.options.scheduling->tenant);
  visit(LabelKind::name, *job.options.scheduling->name);
}

std::uint64_t jobs_among(const Queue& queue, const std::vector<Status>& statuses) {
  std::uint64_t jobs = 0;
  for (std::size_t number = 0; number < status_count; ++number) {
    if (is_among(static_cast<Status>(number), statuses)) jobs += queue.counts.jobs.at(number);
  }
  return jobs;
}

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

Shortlist shortlist_of_label(State& state, std::uint64_t group, const ScanJobs& scan,
                             const Queue* queue) {
  const std::size_t count = shortlist_size(scan);
  std::vector<IndexKey> entries = state.by_label.read(group, scan.cursor, count + 1);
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

/// Each entry's item is a job.
Shortlist in_order_of_adding(const std::vector<IndexKey>& entries, const ScanJobs& scan) {
  std::vector<Shortlist::Item> items;
  for (const IndexKey& entry : entries) {
    if (entry.item >= scan.cursor) items.push_back({entry.item, entry.item});
  }
  return first_of(std::move(items), shortlist_size(scan));
}

std::optional<Shortlist> shortlist_of_any(State& state, const ScanJobs& scan, const Queue& queue) {
  const std::uint64_t jobs = jobs_among(queue, scan.statuses);
  if (jobs > most_to_sort) return std::nullopt;
  return in_order_of_adding(read_listings(state, queue, scan.statuses, 0, jobs), scan);
}

/// Each has the timer of its lease.
std::optional<Shortlist> shortlist_of_running(State& state, const ScanJobs& scan) {
  const std::uint64_t jobs = state.header.counts[Status::running];
  if (scan.statuses != std::vector{Status::running} || jobs > most_to_sort) return std::nullopt;
  return in_order_of_adding(state.timers.read(static_cast<std::uint64_t>(Timer::lease), 0, jobs),
                            scan);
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
         (!filter.name || filter.name == scheduling.name) &&
         (!filter.worker || *filter.worker == job.lease.worker) &&
         (!filter.error || job.error.find(*filter.error) != std::string::npos) &&
         (!by_time || (is_finished(job.status) && filter.finished_from <= job.finished &&
                       job.finished < filter.finished_before.value_or(WallTime::max())));
}

std::uint64_t label_group(LabelKind kind, std::string_view label) {
  // An index needs the number after a group's too.
  return (stable_hash(label) >> 1) ^ static_cast<std::uint64_t>(kind);
}

void list_labels(State& state, const Job& job) { for_each_label(state, job, &Index::insert); }
void unlist_labels(State& state, const Job& job) { for_each_label(state, job, &Index::erase); }

bool goes_in_order(const State& state, const ScanJobs& scan) {
  return !scan.queue || *scan.in_order || (group_for(scan.filter) && state.header.level >= 3);
}

std::optional<Shortlist> shortlist(State& state, const ScanJobs& scan, const Queue* queue) {
  const auto group = group_for(scan.filter);
  const bool only_unfinished =
      !scan.statuses.empty() && std::ranges::none_of(scan.statuses, is_finished);
  if (names_a_key(scan) && only_unfinished && queue != nullptr && state.header.level >= 3)
    return shortlist_of_line(state, scan.filter.key.value_or(""), scan, *queue);
  // A scan by a label must keep its kind of cursor, since its next page may take another way.
  if (!group && only_unfinished && queue != nullptr)
    return shortlist_of_unfinished(state, scan, *queue);
  // A tenant may have a million jobs, and its queue ten dead ones.
  const bool has_few = queue != nullptr && jobs_among(*queue, scan.statuses) <= limits::slice;
  if (group && !has_few && has_whole_indexes(state))
    return shortlist_of_label(state, *group, scan, queue);
  return queue != nullptr ? shortlist_of_any(state, scan, *queue)
                          : shortlist_of_running(state, scan);
}

}  // namespace muster::runtime
