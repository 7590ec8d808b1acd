muster_test(supervisors_test
  stage.cpp
  otp_lifecycle_test.cpp
  otp_restart_test.cpp
  extensions_test.cpp
  processes_test.cpp)
target_link_libraries(supervisors_test PRIVATE muster::supervisors)

muster_test_program(keeper_owner keeper_owner.cpp)
target_link_libraries(keeper_owner PRIVATE muster::supervisors)
add_dependencies(supervisors_test keeper_owner)
target_compile_definitions(supervisors_test PRIVATE KEEPER_OWNER="$<TARGET_FILE:keeper_owner>")
