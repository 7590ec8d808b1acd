muster_program(function-handler function_handler.cpp)
target_link_libraries(function-handler PRIVATE muster::muster)

muster_program(actor-handler actor_handler.cpp)
target_link_libraries(actor-handler PRIVATE muster::muster)

muster_program(order-task order_task.cpp)
target_link_libraries(order-task PRIVATE muster::muster)

muster_program(orders orders.cpp)
target_link_libraries(orders PRIVATE muster::muster)

# examples/agent/run builds it, and so do the tests. It only waits, so optimising would gain nothing.
muster_program(agent EXCLUDE_FROM_ALL agent/agent.cpp)
target_compile_options(agent PRIVATE -O0)
target_link_libraries(agent PRIVATE muster::muster)

# The same goes for examples/fleet/run.
muster_program(fleet EXCLUDE_FROM_ALL fleet/main.cpp)
target_compile_options(fleet PRIVATE -O0)
target_link_libraries(fleet PRIVATE muster::muster)

find_package(ZLIB REQUIRED)
muster_program(muster-archive
  archive/chaos.cpp archive/compress.cpp archive/destination.cpp archive/display.cpp
  archive/files.cpp archive/jobs.cpp archive/main.cpp archive/names.cpp archive/survey.cpp)
target_link_libraries(muster-archive
  PRIVATE muster::muster OpenSSL::Crypto spdlog::spdlog ZLIB::ZLIB)
