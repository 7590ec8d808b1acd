muster_library(muster_pool attempt.cpp coordinator.cpp handler_thread.cpp host.cpp lease_state.cpp options.cpp
  outcome.cpp pool.cpp presence.cpp scaler.cpp slot.cpp)
target_link_libraries(muster_pool PUBLIC muster_broker muster_actor_system)
