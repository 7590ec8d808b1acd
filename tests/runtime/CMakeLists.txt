find_package(rapidcheck REQUIRED)

muster_library(test_audit
  audit.cpp audit_cron.cpp audit_scheduling.cpp audit_tasks.cpp audit_topics.cpp)
target_link_libraries(test_audit PUBLIC muster_shard)
target_compile_options(test_audit PRIVATE -O1)

muster_test(runtime_test
  interpreter.cpp interpreter_tasks.cpp property.cpp
  rig.cpp
  encoding_test.cpp features_test.cpp line_test.cpp model_test.cpp recovery_test.cpp
  backup_test.cpp raft_test.cpp scenarios_test.cpp storage_test.cpp structures_test.cpp
  cron_test.cpp timetable_test.cpp
  interpreter_topics.cpp interpreter_messages.cpp cache_test.cpp budget_test.cpp)
target_sources(runtime_test PRIVATE fetches_test.cpp log_test.cpp pacing_test.cpp pages_test.cpp
  pieces_test.cpp spawns_test.cpp witness_test.cpp state_writer_test.cpp departure_test.cpp)
target_link_libraries(runtime_test PRIVATE test_audit muster_storage rapidcheck)
target_compile_definitions(runtime_test PRIVATE MUSTER_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")

add_subdirectory(simulation)
