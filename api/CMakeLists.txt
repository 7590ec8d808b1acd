add_subdirectory(tasks)

# The `muster` program uses these too.
muster_library(muster_channel process/channel.cpp process/recycling.cpp)
target_link_libraries(muster_channel PUBLIC muster_supervisors PRIVATE muster_tasks spdlog::spdlog)

muster_library(muster_api
  actor.cpp client.cpp codec.cpp context.cpp job.cpp manual_clock.cpp node.cpp node_parts.cpp run.cpp
  consumer.cpp cron.cpp record_thread.cpp test_node.cpp topic.cpp translate.cpp
  operating.cpp presences.cpp stop_signals.cpp supervision.cpp
  durable/activation.cpp durable/activations.cpp durable/host.cpp durable/host_reports.cpp
  durable/host_state.cpp durable/instance.cpp durable/leased_run.cpp durable/messages.cpp
  durable/handle.cpp durable/ref.cpp durable/sender.cpp durable/turn.cpp
  process/child.cpp process/messages.cpp process/process_worker.cpp)
add_library(muster::muster ALIAS muster_api)
set_target_properties(muster_api PROPERTIES EXPORT_NAME muster)
target_include_directories(muster_api PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(muster_api
  PUBLIC fmt::fmt muster_supervisors nlohmann_json::nlohmann_json
  PRIVATE muster_actors muster_channel muster_pool muster_resp muster_server muster_tasks spdlog::spdlog)

# Apart, so that a program without it needs neither prometheus-cpp nor the time to build it.
if(TARGET muster_http)
  muster_library(muster_api_http http.cpp)
  add_library(muster::http ALIAS muster_api_http)
  set_target_properties(muster_api_http PROPERTIES EXPORT_NAME http)
  target_link_libraries(muster_api_http
    PUBLIC muster_api PRIVATE muster_http muster_pool muster_server muster_tasks)
endif()
