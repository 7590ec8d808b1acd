#pragma once

// Each subcommand has a `describe`, which names its flags, and may have a `complete`, which checks
// them together once they have all been read.

#include "cli/arguments/syntax.hpp"

namespace muster::cli {

/// `serve` before its flags are laid over the variables and the file.
struct ServeFlags {
  std::string file = variable("MUSTER_CONFIG");
  Flags flags;
};

// node.cpp
void describe(Syntax syntax, ServeFlags& serve);
Invocation complete(const ServeFlags& serve);
void describe(Syntax syntax, Certs& certs);
Invocation complete(const Certs& certs);
void describe(Syntax syntax, Tree& tree);
void describe(Syntax syntax, Bench& bench);
void describe(Syntax syntax, Restart& restart);
void describe(Syntax syntax, ClusterStatus& status);
void describe(Syntax syntax, ClusterRemove& remove);
void describe(Syntax syntax, ClusterRecover& recover);
void describe(Syntax syntax, Backup& backup);
void describe(Syntax syntax, Restore& restore);
void describe(Syntax syntax, Verify& verify);

// new_job.cpp
void describe_backoff(Syntax& syntax, runtime::JobOptions& job);
void describe_job(Syntax& syntax, runtime::JobOptions& job);
void describe_at(Syntax& syntax, runtime::JobOptions& job);
void describe_claims(Syntax& syntax, runtime::Scheduling& job);
void describe_queue_and_body(Syntax& syntax, runtime::NewJob& job);

// jobs.cpp
void describe(Syntax syntax, Add& add);
Invocation complete(const Add& add);
void describe(Syntax syntax, Work& work);
Invocation complete(const Work& work);
void describe(Syntax syntax, Show& show);
void describe(Syntax syntax, Queues& queues);
void describe(Syntax syntax, Jobs& jobs);
void describe(Syntax syntax, Retry& retry);
Invocation complete(const Retry& retry);
void describe(Syntax syntax, Cancel& cancel);
Invocation complete(const Cancel& cancel);
void describe(Syntax syntax, Signal& signal);
void describe(Syntax syntax, Pause& pause);
void describe(Syntax syntax, Resume& resume);
void describe(Syntax syntax, Configure& configure);
void describe(Syntax syntax, Replay& replay);
Invocation complete(Replay replay);
void describe(Syntax syntax, Export& request);
Invocation complete(Export request);
void describe(Syntax syntax, Import& request);
void describe(Syntax syntax, Top& top);

// cron.cpp
void describe(Syntax syntax, CronSet& set);
void describe(Syntax syntax, CronDelete& removal);
void describe(Syntax syntax, CronList& list);
void describe(Syntax syntax, CronNext& next);

// outbox.cpp
void describe(Syntax syntax, Outbox& outbox);
Invocation complete(const Outbox& outbox);

// steps.cpp
void describe(Syntax syntax, Step& step);
Invocation complete(const Step& step);
void describe(Syntax syntax, Sleep& sleep);
void describe(Syntax syntax, Await& await);
void describe(Syntax syntax, Checkpoint& checkpoint);
void describe(Syntax syntax, Progress& progress);
void describe(Syntax syntax, Spawn& spawn);
void describe(Syntax syntax, Join& join);
void describe(Syntax syntax, Undo& undo);

// topics.cpp
void describe(Syntax syntax, TopicAdd& add);
Invocation complete(const TopicAdd& add);
void describe(Syntax syntax, TopicRead& read);
void describe(Syntax syntax, TopicList& list);
void describe(Syntax syntax, TopicGroups& groups);
void describe(Syntax syntax, TopicSeek& seek);
Invocation complete(const TopicSeek& seek);
void describe(Syntax syntax, TopicSubscribe& subscribe);
void describe(Syntax syntax, TopicConfig& config);

inline Invocation complete(Invocation as_given) { return as_given; }

}  // namespace muster::cli
