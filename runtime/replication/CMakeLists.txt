muster_library(muster_replication
  encoding.cpp pieces.cpp validation.cpp
  replica/append_window.cpp replica/checkpoints.cpp replica/cron_planner.cpp replica/glob_watches.cpp replica/leader.cpp
  replica/log.cpp replica/log_store.cpp replica/pins.cpp replica/probes.cpp replica/raft.cpp replica/replica.cpp
  replica/snapshots.cpp replica/reconfigurer.cpp replica/timekeeper.cpp replica/rollback_detector.cpp
  router/actor_queues.cpp router/awaits.cpp router/backups.cpp router/bulk_action.cpp router/early_tasks.cpp
  router/fetches.cpp router/gather.cpp
  router/shard_client.cpp router/queue_parts.cpp router/router.cpp router/schedules.cpp router/spawns.cpp
  router/topic_fetches.cpp router/topics.cpp)
target_link_libraries(muster_replication PUBLIC muster_shard PRIVATE PkgConfig::Raft)
