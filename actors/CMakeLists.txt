muster_library(muster_broker broker.cpp relay.cpp)
target_link_libraries(muster_broker PUBLIC muster_model Threads::Threads)

muster_library(muster_actor_system buffered_log.cpp system.cpp)
target_link_libraries(muster_actor_system PUBLIC muster_model muster_supervisors spdlog::spdlog CAF::io)

add_subdirectory(pool)
add_subdirectory(tls)

muster_library(muster_actors
  desk.cpp halt.cpp node.cpp node_tree.cpp opening.cpp queue_actor.cpp repair.cpp replica_actor.cpp
  router_actor.cpp service_actor.cpp storage_actor.cpp switchboard.cpp tree_view.cpp
  cluster/cluster_actor.cpp cluster/dialler.cpp cluster/doorkeeper.cpp cluster/inquiries.cpp
  cluster/introduction.cpp cluster/links.cpp cluster/membership.cpp cluster/peer_protocol.cpp
  cluster/sockets.cpp cluster/wires.cpp)
target_link_libraries(muster_actors PUBLIC muster_broker muster_actor_system muster_tls PRIVATE muster_storage)
