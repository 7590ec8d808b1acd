// Which jobs a scan wants, and how to find them without reading all the others.
#pragma once

#include "runtime/model/query.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// No `statuses` means any.
bool is_among(Status status, const std::vector<Status>& statuses);
bool passes(const Job& job, const std::vector<Status>& statuses, const JobFilter& filter);

/// What a job can be found by, whatever its queue.
enum class LabelKind : std::uint8_t { key, tenant, name };

/// Of `State::by_label`. Two labels may share one. Stored data depends on it: it can never change.
std::uint64_t label_group(LabelKind kind, std::string_view label);
// For a job that is added and removed. One from before level 3 is listed by the backfill.
void list_labels(State& state, const Job& job);
void unlist_labels(State& state, const Job& job);

/// Whether a scan goes in the order of adding, and not by status.
bool goes_in_order(const State& state, const ScanJobs& scan);

/// The next jobs that a scan must look at.
struct Shortlist {
  struct Item {
    Cursor cursor = 0;  ///< Of a scan that goes on with this job.
    JobNumber job = 0;
  };

  std::vector<Item> items;
  Cursor next = 0;  ///< Of the scan after them.
};

/// For a scan that goes in order. Nothing if no index helps: the scan must then go through the
/// shard's jobs, and its cursor is a job's number.
std::optional<Shortlist> shortlist(State& state, const ScanJobs& scan, const Queue* queue);

}  // namespace muster::runtime
