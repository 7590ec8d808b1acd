find_package(fmt REQUIRED)

muster_test_program(muster-simulate
  cluster.cpp describe.cpp disk.cpp faults.cpp main.cpp network.cpp node.cpp run.cpp slow_links.cpp
  world.cpp
  clients/archivist.cpp clients/bank.cpp clients/caller.cpp clients/clients.cpp clients/holder.cpp
  clients/hosts.cpp clients/journals.cpp clients/mailroom.cpp clients/manager.cpp clients/menu.cpp
  clients/producers.cpp clients/programs.cpp
  clients/streams.cpp clients/tasks.cpp clients/workers.cpp
  rules/budget_rules.cpp rules/chronicle.cpp rules/cron_rules.cpp rules/dispatch_rules.cpp
  rules/history.cpp rules/ledger.cpp rules/life_rules.cpp rules/orders.cpp rules/referee.cpp
  rules/task_rules.cpp rules/topic_rules.cpp rules/wallet_rules.cpp)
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
