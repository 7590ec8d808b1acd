#pragma once

// What the actors of one node send each other. None of it leaves the process as a CAF message.

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/atom.hpp>
#include <memory>
#include <vector>

#include "runtime/replication/actions.hpp"

namespace muster::actors {

class TreeRequest;

/// To a replica, the router or the cluster actor. Even an empty one has it look at the membership.
struct Mail {
  std::vector<runtime::Envelope> envelopes;
};

/// From storage to a replica, for a `LogWrite` and all before it.
struct Synced {
  std::uint64_t serial = 0;
  bool low_on_space = false;
};

/// To a replica: the reply to its delivery to another shard.
struct Delivered {
  runtime::ShardId to = 0;
  runtime::Reply reply;
};

/// From a replica to storage, and back once all that came before it has been synced.
using DrainAtom = caf::atom_constant<caf::atom("drain")>;
/// From a queue's actor to its replica, with the queue's name.
using QueueUpAtom = caf::atom_constant<caf::atom("queue_up")>;

}  // namespace muster::actors

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::actors::Mail)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(std::shared_ptr<muster::actors::TreeRequest>)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::actors::Synced)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::actors::Delivered)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::runtime::LogWrite)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::runtime::Watcher)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::runtime::Wake)
