#pragma once

#include <cstddef>
#include <span>

#include "runtime/model/reply.hpp"

namespace muster::runtime {

/// About how much memory a reply takes, if it is of a kind that can be large.
std::size_t weight(const Reply& reply);
std::size_t weight(std::span<const Reply> replies);
std::size_t weight(const StepEntry& entry);
std::size_t weight(const ActorInfo& actor);
std::size_t weight(const WorkerReport& worker);
std::size_t weight(const std::vector<StepEntry>& entries);

}  // namespace muster::runtime
