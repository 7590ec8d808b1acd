#pragma once

#include "runtime/model/reply.hpp"
#include "runtime/shard/state.hpp"

namespace muster::runtime {

/// Answers for this shard alone. It may flush `state`, so only between two entries.
Reply answer_for_topics(State& state, const LogTime& now, const TopicQuery& query);

}  // namespace muster::runtime
