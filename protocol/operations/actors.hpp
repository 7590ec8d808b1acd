#pragma once

// Operations on durable actors. A worker reads and writes an actor's state with GETJOB and FINISH.

#include "protocol/spec.hpp"

namespace muster::protocol {

struct AskActor {
  runtime::Add add;
  std::optional<runtime::Millis> wait;
};

struct ActorAnswer {
  runtime::JobId id;
  std::optional<runtime::Status> status;  ///< Unset if the wait ended before the message did.
  std::string result;
  std::string error;
};

extern const Spec<runtime::Add, runtime::Added> tell_actor;
extern const Spec<AskActor, ActorAnswer> ask_actor;
extern const Spec<runtime::GetState, std::optional<runtime::StepValue>> get_state;
extern const Spec<runtime::ShowActor, std::optional<runtime::ActorInfo>> get_actor;
extern const Spec<runtime::ScanActors, runtime::ActorPage> list_actors;
/// `delete_actor` takes only the queue and the key.
extern const Spec<runtime::ChangeActor, runtime::Count> set_actor, delete_actor;
extern const Spec<runtime::HostActors, runtime::ActorHosts> host_actors;

/// As ASHOW has it. Without `payloads` it lacks the state and the timers.
void reply_actor(ReplyVisitor& out, runtime::ActorInfo& actor, bool payloads);

}  // namespace muster::protocol
