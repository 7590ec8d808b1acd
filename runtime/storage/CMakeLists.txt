muster_library(muster_storage
  checksum.cpp memory.cpp
  folder/data_folder.cpp folder/durable_file.cpp folder/file_errors.cpp folder/folder_lock.cpp
  folder/mark_file.cpp folder/roster_file.cpp folder/space.cpp
  log/appender.cpp log/catalogue.cpp log/file.cpp log/record.cpp log/replay.cpp
  log/segmented_log.cpp log/sync_mark.cpp
  recovery/backup_folder.cpp recovery/recovery.cpp recovery/new_cluster.cpp
  recovery/verifying.cpp
  state/blob_garbage.cpp state/blob_writes.cpp state/changes.cpp state/overlay.cpp state/pages.cpp
  state/read_ahead.cpp state/reclaimer.cpp state/rocks.cpp state/rocks_range.cpp
  state/rocks_state.cpp state/state_writer.cpp)
target_link_libraries(muster_storage
  PUBLIC muster_replication
  PRIVATE PkgConfig::Isal PkgConfig::RocksDB PkgConfig::XxHash)
