#pragma once

// The operations of a worker that keeps a task's record, and that record's form on the wire.

#include "protocol/spec.hpp"

namespace muster::protocol {

/// `attempts`, and how to go on.
void failure_of_step(Parameters& in, runtime::FailStep& fail);

void reply_entry(ReplyVisitor& out, runtime::StepEntry& entry);
void reply_child(ReplyVisitor& out, runtime::ChildOutcome& child);

extern const Spec<runtime::ReadRecord, std::optional<runtime::RecordPage>> read_record;
extern const Spec<runtime::Exchange, runtime::Exchanged> exchange_steps;
extern const Spec<runtime::WakeTask, runtime::Done> wake_task;
extern const Spec<runtime::ShowStep, std::optional<runtime::StepEntry>> show_step;

}  // namespace muster::protocol
