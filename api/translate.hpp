#pragma once

// The public types are copies of the runtime's, so that the runtime's can change.

#include <string>
#include <string_view>

#include "api/tasks/errors.hpp"
#include "muster/job.hpp"
#include "muster/queue.hpp"
#include "runtime/model/query.hpp"
#include "runtime/model/queue.hpp"

namespace muster::detail {

runtime::NewJob to_runtime(std::string_view queue, std::string body, const JobOptions& options);
runtime::QueueSettings to_runtime(const QueueSettings& settings);
runtime::TenantLimits to_runtime(const TenantLimits& limits);
runtime::ScanJobs to_runtime(std::string_view queue, const JobFilter& filter);
runtime::Resources to_runtime(const Resources& resources);
runtime::Status to_runtime(Status status);

Status to_public(runtime::Status status);
JobOptions to_public(const runtime::JobOptions& options);
JobInfo to_public(runtime::JobInfo job);
JobEvent to_public(runtime::Event event);
QueueCounts to_public(const runtime::StatusCounts& counts);
/// For whoever waited for a job that has ended without succeeding.
Error failure_of(const runtime::JobInfo& job);

}  // namespace muster::detail
