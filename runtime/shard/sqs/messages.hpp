#pragma once

// The jobs of a declared queue as messages: how they come in, go out, and are answered for.

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

/// Gives a message's job the delay, TTL, key or tenant, and DEDUP name that the queue's terms ask.
void fit_message(const Declaration& declared, JobOptions& options);
/// A job's TTL. That of a message grows with its queue's retention.
std::optional<Millis> life_of(State& state, const Job& job);
/// For a job whose timer for that has fired.
void expire(Turn& turn, Job& job);

/// A job's message, with all that shards note filled in.
Message message_of(const Job& job);
/// For a job that has just been leased, as the `index`th of its receive.
void note_receive(Turn& turn, Job& job, const Receive& receive, std::size_t index);

Reply apply(Turn& turn, Queue& queue, const DeleteMessage& deletion);
Reply apply(Turn& turn, Queue& queue, const SetVisibility& change);
Reply apply(Turn& turn, Queue& queue, const RepeatReceive& repeat);

}  // namespace muster::runtime
