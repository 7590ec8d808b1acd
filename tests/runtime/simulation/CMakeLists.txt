find_package(fmt REQUIRED)

muster_test_program(muster-simulate
  cluster.cpp describe.cpp disk.cpp faults.cpp main.cpp network.cpp node.cpp run.cpp world.cpp
  archivist.cpp caller.cpp clients.cpp holder.cpp mailroom.cpp manager.cpp menu.cpp producers.cpp
  streams.cpp tasks.cpp workers.cpp
  chronicle.cpp cron_rules.cpp dispatch_rules.cpp history.cpp ledger.cpp life_rules.cpp orders.cpp
  budget_rules.cpp referee.cpp topic_rules.cpp)
target_sources(muster-simulate PRIVATE slow_links.cpp)
target_link_libraries(muster-simulate PRIVATE test_audit muster_storage fmt::fmt)
# Unlike other test code, it runs for much longer than it compiles.
target_compile_options(muster-simulate PRIVATE -O1)

if(MUSTER_SANITIZE)
  set(seeds 12)
  set(replayed 2)
else()
  set(seeds 300)
  set(replayed 5)
endif()
add_test(NAME simulation COMMAND muster-simulate --seed 1 --count ${seeds})
add_test(NAME simulation_replay COMMAND ${CMAKE_COMMAND} -DSIMULATE=$<TARGET_FILE:muster-simulate>
  -DCOUNT=${replayed} -P ${CMAKE_CURRENT_SOURCE_DIR}/replay.cmake)
set_tests_properties(simulation simulation_replay PROPERTIES TIMEOUT 600)
