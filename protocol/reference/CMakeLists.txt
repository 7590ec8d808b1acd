# Built with the tests. scripts/generate runs it.
muster_test_program(muster-generate clients.cpp commands.cpp main.cpp routes.cpp)
target_link_libraries(muster-generate PRIVATE muster_protocol spdlog::spdlog)
add_test(NAME generated_text COMMAND muster-generate --check ${PROJECT_SOURCE_DIR})
