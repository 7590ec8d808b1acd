# The protocol, with no socket and no node.
muster_library(muster_resp_protocol
  ../auth/access.cpp arguments.cpp ../server/dispatcher.cpp ../auth/guard.cpp parser.cpp ../server/pipeline.cpp ../auth/reach.cpp table.cpp
  ../server/admission.cpp writer.cpp ../server/census.cpp commands/backup.cpp commands/census.cpp ../auth/concealment.cpp ../auth/guesses.cpp
  commands/cluster.cpp commands/connection.cpp commands/cron.cpp commands/info.cpp commands/inspection.cpp
  commands/jobs.cpp commands/leases.cpp commands/new_job.cpp commands/node.cpp commands/queues.cpp
  commands/records.cpp commands/selection.cpp commands/steps.cpp commands/topics.cpp)
target_link_libraries(muster_resp_protocol
  PUBLIC muster_broker muster_supervisors
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog)
target_compile_definitions(muster_resp_protocol PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")

muster_library(muster_resp ../server/baton.cpp ../server/census_taker.cpp ../server/descriptors.cpp ../server/gateway.cpp ../server/listener.cpp
  ../server/server.cpp ../server/tls.cpp)
target_link_libraries(muster_resp
  PUBLIC muster_actors
  PRIVATE muster_resp_protocol muster_supervisors Boost::headers spdlog::spdlog)
