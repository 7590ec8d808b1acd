#pragma once

#include "actors/broker.hpp"
#include "muster/durable_ref.hpp"

namespace muster::detail::durable {

/// The router holds each try for some seconds while a shard has no leader.
inline constexpr int tries_to_await = 20;

/// Calls `done` with the reply to a message that is stored, or with why there is none.
void await_reply(actors::Broker& broker, const runtime::AwaitJob& await, UntypedRef::Done done,
                 int tries = tries_to_await);

}  // namespace muster::detail::durable
