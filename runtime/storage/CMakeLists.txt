muster_library(muster_storage
  backup_folder.cpp blob_garbage.cpp changes.cpp checksum.cpp data_folder.cpp durable_file.cpp
  file_errors.cpp folder_lock.cpp format.cpp mark_file.cpp memory.cpp overlay.cpp pages.cpp
  read_ahead.cpp reclaimer.cpp recovery.cpp refounding.cpp restoring.cpp rocks.cpp rocks_range.cpp rocks_state.cpp
  roster_file.cpp space.cpp state_writer.cpp vacancy.cpp verifying.cpp
  log/appender.cpp log/catalogue.cpp log/file.cpp log/record.cpp log/replay.cpp
  log/segmented_log.cpp log/sync_mark.cpp)
target_link_libraries(muster_storage PUBLIC muster_replication PRIVATE PkgConfig::RocksDB PkgConfig::XxHash)
