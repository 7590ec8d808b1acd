muster_test(api_test cluster_test.cpp handlers_test.cpp isolation_test.cpp resilience_test.cpp
  scaling_test.cpp cron_test.cpp scheduling_test.cpp tasks_test.cpp topics_test.cpp
  parallel_test.cpp streams_test.cpp warm_test.cpp operating_test.cpp)
target_link_libraries(api_test PRIVATE muster::muster)
# For `muster certs`.
target_compile_definitions(api_test PRIVATE MUSTER_PROGRAM="$<TARGET_FILE:muster_cli>")
add_dependencies(api_test muster_cli)

muster_test(tree_test handles_test.cpp tree_test.cpp)
target_link_libraries(tree_test PRIVATE muster::http)

muster_test(durable_test durable_actors_test.cpp durable_hosts_test.cpp)
target_link_libraries(durable_test PRIVATE muster::muster)

# The worker that tests/system/library/test_cpp_tasks.py kills.
muster_test_program(stepper stepper.cpp)
target_link_libraries(stepper PRIVATE muster::muster)

# The program whose output tests/system/node/test_unread_log.py does not read.
muster_test_program(failing-jobs failing_jobs.cpp)
target_link_libraries(failing-jobs PRIVATE muster::muster spdlog::spdlog)
