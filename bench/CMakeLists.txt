# The programs of the benchmark. scripts/bench builds them; they are no part of the product.
add_custom_target(bench)
function(muster_bench_program name)
  muster_program(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(bench ${name})
endfunction()

find_package(fmt REQUIRED)
muster_bench_program(muster-lifecycle
  lifecycle/beanstalkd.cpp lifecycle/connection.cpp lifecycle/http.cpp lifecycle/main.cpp
  lifecycle/nats.cpp lifecycle/resp.cpp)
target_link_libraries(muster-lifecycle PRIVATE muster_load fmt::fmt)

muster_bench_program(muster-log lifecycle/connection.cpp log/main.cpp)
target_link_libraries(muster-log PRIVATE Threads::Threads)

muster_bench_program(muster-echo echo/main.cpp)

muster_bench_program(muster-embedded embedded/main.cpp)
target_link_libraries(muster-embedded PRIVATE muster::muster)

muster_bench_program(muster-features features/main.cpp)
target_link_libraries(muster-features PRIVATE muster::muster)

muster_bench_program(muster-actors actors/main.cpp)
target_link_libraries(muster-actors PRIVATE muster::muster)

# Only the comparison with RabbitMQ needs its client library, which scripts/bench installs.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RABBITMQ QUIET IMPORTED_TARGET librabbitmq)
if(RABBITMQ_FOUND)
  target_sources(muster-lifecycle PRIVATE lifecycle/amqp.cpp)
  target_link_libraries(muster-lifecycle PRIVATE PkgConfig::RABBITMQ)
  target_compile_definitions(muster-lifecycle PRIVATE MUSTER_HAS_AMQP)
endif()
