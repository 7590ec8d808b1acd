#include "actors/pool/options.hpp"

#include "runtime/model/command.hpp"

namespace muster::actors {

using runtime::Error;
using runtime::ErrorCode;
using runtime::format_duration;
using runtime::Millis;

namespace {

std::optional<Error> check_range(const char* what, Millis value, Millis least, Millis most) {
  if (value >= least && value <= most) return std::nullopt;
  return Error{ErrorCode::invalid, std::string{what} + " must be from " + format_duration(least) +
                                       " to " + format_duration(most)};
}

}  // namespace

std::optional<Error> check(const PoolOptions& options) {
  if (options.name.empty()) return Error{ErrorCode::invalid, "a pool needs a name"};
  if (options.concurrency < 1 || options.most_slots() > max_concurrency) {
    return Error{ErrorCode::invalid,
                 "the concurrency must be from 1 to " + std::to_string(max_concurrency)};
  }
  if (options.most_slots() < options.concurrency) {
    return Error{ErrorCode::invalid, "the maximum concurrency must not be below the minimum"};
  }
  const Millis stall_timeout = options.stall_timeout.value_or(runtime::max_duration);
  for (const auto& broken : {
           check_range("the lease", options.lease, min_lease, runtime::max_duration),
           check_range("the grace period", options.grace, Millis{0}, longest_stop),
           check_range("the stall timeout", stall_timeout, Millis{1}, runtime::max_duration),
           check_range("the stop timeout", options.abandon_after, Millis{1}, longest_stop),
       }) {
    if (broken) return broken;
  }
  return runtime::check(
      runtime::Lease{.queues = options.queues, .offers = runtime::Offers{.free = options.offers}});
}

}  // namespace muster::actors
