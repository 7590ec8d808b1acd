muster_library(muster_replication
  awaits.cpp backups.cpp bulk_action.cpp cron_planner.cpp encoding.cpp fetches.cpp gather.cpp glob_watches.cpp leader.cpp
  line.cpp log.cpp log_store.cpp parts.cpp pins.cpp raft.cpp replica.cpp router.cpp snapshots.cpp spawns.cpp
  soundness.cpp steward.cpp topic_fetches.cpp topics.cpp)
target_sources(muster_replication PRIVATE append_window.cpp pieces.cpp)
target_link_libraries(muster_replication PUBLIC muster_shard PRIVATE PkgConfig::Raft)
