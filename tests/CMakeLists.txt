find_package(GTest REQUIRED)

# `cmake --build build --target tests` builds all that the suite runs.
add_custom_target(tests)
# The part of that which ctest needs.
add_custom_target(cpp_tests)
add_dependencies(tests cpp_tests)

# A program that tests start. Test code is not optimised: it compiles twice as fast.
function(muster_test_program name)
  muster_program(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_dependencies(cpp_tests ${name})
endfunction()

# A GoogleTest program, run by ctest.
function(muster_test name)
  muster_test_program(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE GTest::gtest_main GTest::gmock)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200)
endfunction()

add_subdirectory(supervisors)
add_subdirectory(runtime)
add_subdirectory(protocol)
add_subdirectory(actors)
add_subdirectory(gateways)
add_subdirectory(api)
add_subdirectory(fuzz)
add_subdirectory(threads)
add_subdirectory(system)
add_subdirectory(../protocol/reference reference)
