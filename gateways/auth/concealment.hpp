#pragma once

// A reply about one queue can name another: its dead-letter queue, say. These take out the names
// that a token does not cover.

#include "gateways/auth/access.hpp"
#include "muster/supervisors/tree.hpp"
#include "runtime/model/reply.hpp"

namespace muster::gateway {

/// Lists leave the others out, and a single name gives way to `hidden_name`.
void conceal(const Permit& permit, runtime::Reply& reply);
/// Of a node's tree, which has actors that are named after queues and topics.
void conceal(const Permit& permit, supervisors::TreeEntry& entry);

}  // namespace muster::gateway
