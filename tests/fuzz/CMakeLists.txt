# Each target is a source file of its name. See docs/fuzzing.md.
set(targets apply commands cron encoding http peer resp text segment)
file(GLOB auditor CONFIGURE_DEPENDS ../runtime/audit/*.cpp)

if(NOT MUSTER_SANITIZE MATCHES fuzzer)
  list(TRANSFORM targets APPEND .cpp)
  muster_test_program(fuzz-replay replay.cpp ${targets} binder.cpp gateway.cpp script.cpp
    ../runtime/rig.cpp ${auditor})
  target_link_libraries(fuzz-replay PRIVATE muster_actors muster_http muster_resp muster_sqs muster_storage)
  add_test(NAME fuzz_replay COMMAND fuzz-replay ${CMAKE_CURRENT_SOURCE_DIR}/inputs)
  set_tests_properties(fuzz_replay PROPERTIES TIMEOUT 600)

  # Never built here, but known to the build, so that clang-tidy has their flags.
  muster_library(fuzz_glue libfuzzer.cpp mutator.cpp)
  target_compile_definitions(fuzz_glue PRIVATE MUSTER_FUZZ_TARGET=fuzz_peer MUSTER_FUZZ_MESSAGES=1)
  return()
endif()

# The supervisors take long to build and are not fuzzed, so the gateways do without them here, and
# the little that they need is compiled on its own.
foreach(property LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
  get_target_property(list muster_pipeline ${property})
  list(REMOVE_ITEM list muster_supervisors)
  set_property(TARGET muster_pipeline PROPERTY ${property} ${list})
endforeach()
muster_library(fuzz_tree_text ${PROJECT_SOURCE_DIR}/supervisors/core/text.cpp)
target_include_directories(fuzz_tree_text PUBLIC ${PROJECT_SOURCE_DIR}/supervisors/include)
target_link_libraries(muster_pipeline PUBLIC $<BUILD_INTERFACE:fuzz_tree_text>)

muster_library(fuzz_auditor ${auditor})
target_link_libraries(fuzz_auditor PUBLIC muster_storage)
muster_library(fuzz_gateway gateway.cpp ../runtime/rig.cpp)
target_link_libraries(fuzz_gateway PUBLIC muster_resp fuzz_auditor)
# As objects, since libFuzzer refers to a mutator only weakly. Nor is it the code under test.
add_library(fuzz_script OBJECT binder.cpp mutator.cpp script.cpp)
muster_target_defaults(fuzz_script)
target_compile_options(fuzz_script PRIVATE -O0 -fno-sanitize=fuzzer-no-link,undefined)

foreach(target ${targets})
  muster_program(fuzz-${target} libfuzzer.cpp ${target}.cpp)
  target_compile_definitions(fuzz-${target} PRIVATE MUSTER_FUZZ_TARGET=fuzz_${target}
    MUSTER_FUZZ_MESSAGES=$<STREQUAL:${target},peer>)
  target_link_options(fuzz-${target} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz-encoding PRIVATE ${PROJECT_SOURCE_DIR}/actors/cluster/peer_protocol.cpp)
target_link_libraries(fuzz-apply PRIVATE fuzz_auditor fuzz_script)
target_link_libraries(fuzz-commands PRIVATE fuzz_gateway)
target_link_libraries(fuzz-cron PRIVATE muster_model)
target_link_libraries(fuzz-encoding PRIVATE muster_storage fuzz_tree_text)
target_link_libraries(fuzz-http PRIVATE fuzz_gateway muster_http muster_sqs)
target_link_libraries(fuzz-peer PRIVATE muster_storage fuzz_script)
target_link_libraries(fuzz-resp PRIVATE muster_resp)
target_link_libraries(fuzz-text PRIVATE muster_model)
target_link_libraries(fuzz-segment PRIVATE muster_storage)
