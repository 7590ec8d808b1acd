add_subdirectory(pool)

muster_test(links_test conversation_test.cpp call_queue_test.cpp levels_test.cpp links_test.cpp
  restarts_test.cpp)
target_link_libraries(links_test PRIVATE muster_actors muster_storage OpenSSL::SSL)
target_compile_definitions(links_test PRIVATE MUSTER_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures")
