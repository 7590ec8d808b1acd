#pragma once

// Jobs and queues as flat lists of names and values. Disque's fields come first and in its order,
// because some clients read them by position.

#include <array>
#include <string_view>

#include "gateways/resp/writer.hpp"
#include "gateways/server/host.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/task.hpp"

namespace muster::resp {

inline constexpr auto all_statuses = [] {
  std::array<runtime::Status, runtime::status_count> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<runtime::Status>(i);
  return all;
}();

/// The reply to SHOW.
void write_job(Writer& out, const runtime::JobInfo& job, const Host& host);
/// The reply to QSTAT.
void write_event(Writer& out, const runtime::Event& event);
void write_queue(Writer& out, const runtime::QueueInfo& queue);

/// Disque's word for a status: "queued", "active" or "acked".
std::string_view disque_state(runtime::Status status);
std::string_view pause_name(runtime::Pause pause);

}  // namespace muster::resp
