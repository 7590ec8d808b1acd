muster_library(muster_shard
  adding.cpp bulk.cpp children.cpp chores.cpp claims.cpp cron.cpp declared.cpp dispatch.cpp
  endings.cpp history.cpp index.cpp leases.cpp life_cycle.cpp machine.cpp membership.cpp mending.cpp
  mending_tasks.cpp messages.cpp moves.cpp outbox.cpp
  placement.cpp queries.cpp queues.cpp retries.cpp sessions.cpp state.cpp steps.cpp tenants.cpp
  timers.cpp backfill.cpp budget.cpp dormancy.cpp finding.cpp
  topics/events.cpp topics/feeds.cpp topics/groups.cpp topics/mending.cpp
  topics/notifications.cpp topics/partitions.cpp
  topics/queries.cpp topics/retention.cpp topics/segments.cpp topics/tables.cpp topics/topics.cpp)
target_link_libraries(muster_shard PUBLIC muster_model)
