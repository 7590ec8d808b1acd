# The load driver. scripts/bench builds it; it is no part of the product.
muster_program(muster-lifecycle
  lifecycle/beanstalkd.cpp lifecycle/connection.cpp lifecycle/load.cpp lifecycle/main.cpp
  lifecycle/nats.cpp lifecycle/resp.cpp)
find_package(fmt REQUIRED)
target_link_libraries(muster-lifecycle PRIVATE fmt::fmt Threads::Threads)
set_target_properties(muster-lifecycle PROPERTIES EXCLUDE_FROM_ALL ON)

# The same for topics.
muster_program(muster-log lifecycle/connection.cpp log/main.cpp)
target_link_libraries(muster-log PRIVATE Threads::Threads)
set_target_properties(muster-log PROPERTIES EXCLUDE_FROM_ALL ON)

# Only the comparison with RabbitMQ needs its client library, which scripts/bench installs.
find_package(PkgConfig REQUIRED)
pkg_check_modules(RABBITMQ QUIET IMPORTED_TARGET librabbitmq)
if(RABBITMQ_FOUND)
  target_sources(muster-lifecycle PRIVATE lifecycle/amqp.cpp)
  target_link_libraries(muster-lifecycle PRIVATE PkgConfig::RABBITMQ)
  target_compile_definitions(muster-lifecycle PRIVATE MUSTER_HAS_AMQP)
endif()
