#pragma once

// A worker's operations as RESP commands, and their replies back. A reply of the wrong shape is
// thrown as a `Failure`.

#include "client/connection.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::cli {

/// A GETJOB that blocks for up to `wait`, and for zero not at all.
Words to_words(const runtime::Fetch& fetch, runtime::Millis wait);
runtime::Leased to_leased(const Answer& jobs);

/// Takes a `Heartbeat` without progress, a `Finish` without follow-ups, a `Fail` or a `Release`.
runtime::Result<Words> to_words(const runtime::Command& command);
runtime::Reply to_reply(const runtime::Command& command, const Answer& answer);

runtime::Error to_error(const Answer& error);

}  // namespace muster::cli
