muster_library(muster_supervisors
  # The decisions: pure functions of the settings, a time and a random number.
  policy/backoff.cpp
  policy/validation.cpp
  # The sequences that carry them out, the calls and the view, as plain code.
  core/calls.cpp
  core/child.cpp
  core/children.cpp
  core/registry.cpp
  core/root.cpp
  core/spec.cpp
  core/supervision.cpp
  core/supervisor.cpp
  core/text.cpp
  # All that includes CAF.
  actors/actor_ref.cpp
  actors/process_actor.cpp
  actors/supervisor_actor.cpp
  # OS processes.
  process/keeper.cpp
  process/keeper_main.cpp
  process/pipe.cpp
  process/protocol.cpp
  process/spawn.cpp)
add_library(muster::supervisors ALIAS muster_supervisors)
set_target_properties(muster_supervisors PROPERTIES EXPORT_NAME supervisors)
target_include_directories(muster_supervisors PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(muster_supervisors PUBLIC CAF::core)
