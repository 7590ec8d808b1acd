#pragma once

// Operations on one queue. Each reply has only the part of the queue that was asked about.

#include "protocol/spec.hpp"

namespace muster::protocol {

struct PauseQueue {
  std::string queue;
  std::optional<runtime::Pause> pause;  ///< Unset, it only asks.
};

struct ConfigureQueue {
  std::string queue;
  SettingChanges<runtime::QueueSettings> changes;
};

extern const Spec<runtime::ShowQueue, runtime::QueueInfo> get_queue_length, get_queue_settings;
extern const Spec<runtime::ShowQueue, std::optional<runtime::QueueInfo>> get_queue;
extern const Spec<runtime::PeekQueue, runtime::JobPage> peek_queue;
extern const Spec<PauseQueue, runtime::QueueInfo> pause_queue;
extern const Spec<ConfigureQueue, runtime::Done> configure_queue;
extern const Spec<runtime::LimitTenant, runtime::Done> limit_tenant;
extern const Spec<runtime::ListTenants, runtime::TenantList> list_tenants;
extern const Spec<runtime::DropQueue, runtime::Count> delete_queue;

/// A fetch by a glob can give states to a queue that lacks the setting.
inline bool has_actors(const runtime::QueueInfo& queue) {
  return *queue.settings.actors || *queue.actors > 0;
}

/// As QSTAT has it.
void reply_queue(ReplyVisitor& out, runtime::QueueInfo& queue);

}  // namespace muster::protocol
