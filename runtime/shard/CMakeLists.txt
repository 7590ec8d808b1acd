muster_library(muster_shard
  backfill.cpp budget.cpp index.cpp machine.cpp outbox.cpp queries.cpp sessions.cpp state.cpp
  timers.cpp
  actors/actors.cpp actors/asks.cpp actors/hosts.cpp actors/queries.cpp actors/runs.cpp
  actors/spreading.cpp actors/timers.cpp
  cluster/membership.cpp cluster/placement.cpp cluster/workers.cpp
  cron/cron.cpp
  dispatch/claims.cpp dispatch/dispatch.cpp dispatch/tenants.cpp
  jobs/adding.cpp jobs/bulk.cpp jobs/deletion.cpp jobs/dormancy.cpp jobs/endings.cpp jobs/finding.cpp
  jobs/history.cpp jobs/leases.cpp jobs/life_cycle.cpp jobs/queues.cpp jobs/retries.cpp
  recovery/reconcile.cpp recovery/reconcile_tasks.cpp recovery/reconcile_topics.cpp
  sqs/declared.cpp sqs/messages.cpp sqs/moves.cpp
  tasks/children.cpp tasks/cleanup.cpp tasks/entries.cpp tasks/exchange.cpp tasks/maps.cpp
  tasks/signals.cpp tasks/step_rows.cpp tasks/steps.cpp tasks/streams.cpp tasks/unwinding.cpp
  tasks/waits.cpp
  topics/events.cpp topics/feeds.cpp topics/groups.cpp topics/notifications.cpp
  topics/partitions.cpp topics/queries.cpp topics/retention.cpp topics/segments.cpp
  topics/topics.cpp)
target_link_libraries(muster_shard PUBLIC muster_model)
