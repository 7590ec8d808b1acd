muster_library(muster_replication
  append_window.cpp awaits.cpp backups.cpp bulk_action.cpp cron_planner.cpp encoding.cpp fetches.cpp
  gather.cpp glob_watches.cpp leader.cpp line.cpp log.cpp log_store.cpp parts.cpp pieces.cpp pins.cpp
  raft.cpp replica.cpp router.cpp snapshots.cpp spawns.cpp soundness.cpp steward.cpp timekeeper.cpp
  topic_fetches.cpp topics.cpp witness.cpp)
target_link_libraries(muster_replication PUBLIC muster_shard PRIVATE PkgConfig::Raft)
