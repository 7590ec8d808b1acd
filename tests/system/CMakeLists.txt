# Preloaded into a server by the tests of power cuts.
add_library(sync-shim MODULE durability/sync_shim.cpp)
muster_target_defaults(sync-shim)
set_target_properties(sync-shim PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(tests sync-shim muster-lifecycle)

# Preloaded into a server by scripts/chaos, which steps its wall clock.
add_library(clock-shim MODULE chaos/clock_shim.cpp)
muster_target_defaults(clock-shim)
set_target_properties(clock-shim PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(tests clock-shim)

# Preloaded into a server by the tests of bad sectors, quotas and a state that is slow to write.
add_library(trouble-shim MODULE durability/trouble_shim.cpp)
muster_target_defaults(trouble-shim)
set_target_properties(trouble-shim PROPERTIES
  PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_dependencies(tests trouble-shim)

# The C++ worker of the task scenarios.
muster_test_program(task-interpreter tasks/interpreters/interpreter.cpp)
target_link_libraries(task-interpreter PRIVATE muster::muster)

# The C++ worker of the worker scenarios.
muster_test_program(scenario-worker workers/programs/worker.cpp)
target_link_libraries(scenario-worker PRIVATE muster::muster)

# The worker node of the tests of durable actors.
muster_test_program(wallet-worker actors/wallet_worker.cpp)
target_link_libraries(wallet-worker PRIVATE muster::muster)

# The C++ that docs/tasks.md quotes, and the examples of an agent and a fleet.
muster_test_program(guide-snippets docs/guide/snippets.cpp)
target_link_libraries(guide-snippets PRIVATE muster::muster)
add_dependencies(tests agent fleet)
