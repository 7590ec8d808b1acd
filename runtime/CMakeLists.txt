add_subdirectory(model)
add_subdirectory(shard)
add_subdirectory(replication)
add_subdirectory(storage)
