muster_library(muster_storage
  backup_folder.cpp checksum.cpp data_folder.cpp durable_file.cpp memory.cpp padding.cpp reclaimer.cpp
  recovery.cpp refounding.cpp restoring.cpp rocks.cpp rocks_logs.cpp rocks_state.cpp roster_file.cpp
  space.cpp sync_mark.cpp verifying.cpp write_ahead_check.cpp)
target_sources(muster_storage PRIVATE blob_garbage.cpp pages.cpp rocks_range.cpp)
target_link_libraries(muster_storage PUBLIC muster_replication PRIVATE PkgConfig::RocksDB)
