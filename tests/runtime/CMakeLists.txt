find_package(rapidcheck REQUIRED)

muster_library(test_audit
  audit/audit.cpp audit/audit_actors.cpp audit/audit_cron.cpp audit/audit_scheduling.cpp
  audit/audit_tasks.cpp audit/audit_topics.cpp)
target_link_libraries(test_audit PUBLIC muster_shard)
target_compile_options(test_audit PRIVATE -O1)

muster_test(runtime_test
  property.cpp rig.cpp
  model/encoding_test.cpp model/filter_test.cpp model/id_test.cpp model/timetable_test.cpp
  replication/pieces_test.cpp
  replication/replica/departure_test.cpp replication/replica/pacing_test.cpp
  replication/replica/raft_test.cpp replication/replica/rollback_detector_test.cpp
  replication/router/backup_test.cpp replication/router/fetches_test.cpp
  replication/router/restart_test.cpp replication/router/shard_client_test.cpp
  replication/router/spawns_test.cpp
  shard/budget_test.cpp shard/cache_test.cpp shard/cron_test.cpp shard/features_test.cpp
  shard/model_test.cpp shard/scenarios_test.cpp shard/structures_test.cpp
  storage/checksum_test.cpp storage/log_test.cpp storage/pages_test.cpp storage/recovery_test.cpp
  storage/state_writer_test.cpp storage/storage_test.cpp
  interpreter/interpreter.cpp interpreter/interpreter_actors.cpp interpreter/interpreter_journal.cpp
  interpreter/interpreter_messages.cpp interpreter/interpreter_operators.cpp
  interpreter/interpreter_tasks.cpp interpreter/interpreter_topics.cpp)
target_link_libraries(runtime_test PRIVATE test_audit muster_storage rapidcheck
  nlohmann_json::nlohmann_json)
target_compile_definitions(runtime_test PRIVATE MUSTER_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")

add_subdirectory(simulation)
