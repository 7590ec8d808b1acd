muster_test(gateway_test loop_watchdog_test.cpp parser_test.cpp pipeline_test.cpp server_test.cpp time_limits_test.cpp)
target_link_libraries(gateway_test PRIVATE muster_http muster_resp muster_server spdlog::spdlog)
