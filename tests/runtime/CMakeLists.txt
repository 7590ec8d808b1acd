find_package(rapidcheck REQUIRED)

muster_library(test_audit
  audit/audit.cpp audit/audit_cron.cpp audit/audit_scheduling.cpp audit/audit_tasks.cpp audit/audit_topics.cpp)
target_link_libraries(test_audit PUBLIC muster_shard)
target_compile_options(test_audit PRIVATE -O1)

muster_test(runtime_test
  backup_test.cpp budget_test.cpp cache_test.cpp cron_test.cpp departure_test.cpp encoding_test.cpp
  features_test.cpp fetches_test.cpp line_test.cpp log_test.cpp model_test.cpp pacing_test.cpp
  pages_test.cpp pieces_test.cpp property.cpp raft_test.cpp recovery_test.cpp rig.cpp
  scenarios_test.cpp spawns_test.cpp state_writer_test.cpp storage_test.cpp structures_test.cpp
  timetable_test.cpp witness_test.cpp
  interpreter/interpreter.cpp interpreter/interpreter_messages.cpp interpreter/interpreter_tasks.cpp
  interpreter/interpreter_topics.cpp)
target_link_libraries(runtime_test PRIVATE test_audit muster_storage rapidcheck)
target_compile_definitions(runtime_test PRIVATE MUSTER_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}")

add_subdirectory(simulation)
