muster_library(muster_broker broker.cpp threads/executor.cpp)
target_link_libraries(muster_broker PUBLIC muster_model Threads::Threads)

muster_library(muster_actor_system buffered_log.cpp system.cpp)
target_link_libraries(muster_actor_system PUBLIC muster_model muster_supervisors spdlog::spdlog CAF::io)

add_subdirectory(pool)

muster_library(muster_actors
  halt.cpp
  cluster/cluster_actor.cpp cluster/dialler.cpp cluster/handshaker.cpp cluster/tree_requests.cpp
  cluster/discovery.cpp cluster/links.cpp cluster/membership.cpp cluster/peer_protocol.cpp
  cluster/mutual_tls.cpp cluster/sockets.cpp cluster/peer_streams.cpp
  cluster/blocking_connection.cpp cluster/candidacy.cpp cluster/peer_list.cpp
  node/cluster_port.cpp node/founding.cpp
  node/node.cpp node/node_tree.cpp node/opening.cpp node/repair.cpp node/service_actor.cpp
  node/activity.cpp node/transport.cpp node/tree_view.cpp
  router/call_queue.cpp router/router_actor.cpp
  store/queue_actor.cpp store/replica_actor.cpp store/storage_actor.cpp)
target_link_libraries(muster_actors PUBLIC muster_broker muster_actor_system muster_tls PRIVATE muster_storage)
