muster_library(muster_json json/json.cpp json/scanner.cpp)
target_link_libraries(muster_json
  PUBLIC muster_model
  PRIVATE Boost::json nlohmann_json::nlohmann_json OpenSSL::Crypto)

muster_library(muster_protocol
  arguments.cpp parameters.cpp reply_visitor.cpp table.cpp
  json/replies.cpp json/requests.cpp
  operations/actors.cpp
  operations/census.cpp operations/connection.cpp operations/cron.cpp operations/inspection.cpp
  operations/jobs.cpp operations/journal.cpp operations/leases.cpp operations/new_job.cpp
  operations/node.cpp operations/queues.cpp operations/selection.cpp operations/steps.cpp
  operations/streams.cpp operations/topic_replies.cpp operations/topics.cpp operations/workers.cpp
  resp/replies.cpp resp/requests.cpp resp/writer.cpp)
target_link_libraries(muster_protocol PUBLIC muster_json muster_model)

muster_library(muster_openapi json/openapi.cpp)
target_link_libraries(muster_openapi PUBLIC muster_protocol PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(muster_openapi PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
