# What every protocol does with a request, with no socket and no node.
muster_library(muster_pipeline
  auth/access.cpp auth/concealment.cpp auth/guard.cpp auth/guesses.cpp auth/rights.cpp
  planners/actors.cpp planners/census.cpp planners/cluster.cpp planners/planners.cpp
  planners/jobs.cpp planners/listings.cpp planners/topics.cpp
  server/admission.cpp server/census.cpp server/dispatcher.cpp server/pipeline.cpp)
target_link_libraries(muster_pipeline
  PUBLIC muster_broker muster_protocol muster_supervisors
  PRIVATE OpenSSL::Crypto spdlog::spdlog)
target_compile_definitions(muster_pipeline PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")

muster_library(muster_server
  server/loop_watchdog.cpp server/census_taker.cpp server/census_workers.cpp server/descriptors.cpp
  server/gateway.cpp server/listener.cpp server/loop.cpp server/port.cpp server/server.cpp
  server/tls.cpp)
target_link_libraries(muster_server PUBLIC muster_actors muster_pipeline PRIVATE spdlog::spdlog)

muster_library(muster_resp resp/busy_scans.cpp resp/greetings.cpp resp/parser.cpp resp/session.cpp
               resp/transaction.cpp)
target_link_libraries(muster_resp PUBLIC muster_pipeline PRIVATE spdlog::spdlog)
target_compile_definitions(muster_resp PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")

# A program that embeds Muster can do without HTTP.
if(NOT Prometheus_FOUND)
  return()
endif()

# Beast is slow to compile, so it has one small file, which seldom changes, to itself.
muster_library(muster_web_reader web/reader.cpp)
target_link_libraries(muster_web_reader PRIVATE Boost::headers)

muster_library(muster_web web/message.cpp web/session.cpp)
target_link_libraries(muster_web PUBLIC muster_pipeline PRIVATE muster_web_reader)

set(MUSTER_DASHBOARD ${PROJECT_SOURCE_DIR}/dashboard/dist CACHE PATH
  "The folder of files that the HTTP port serves; it need not exist")
include(Embed)
muster_embed(muster_http_files ${MUSTER_DASHBOARD})

muster_library(muster_http
  http/api.cpp http/events.cpp http/metrics.cpp http/pages.cpp http/routing.cpp)
target_link_libraries(muster_http
  PUBLIC muster_web
  PRIVATE muster_http_files muster_openapi PkgConfig::Prometheus)

muster_library(muster_sqs
  sqs/actions.cpp sqs/attributes.cpp sqs/batch.cpp sqs/call.cpp sqs/catalogue.cpp sqs/contents.cpp
  sqs/digests.cpp sqs/exchange.cpp sqs/fault.cpp sqs/input.cpp sqs/output.cpp sqs/permissions.cpp
  sqs/queues.cpp sqs/receiving.cpp sqs/redrive.cpp sqs/sending.cpp sqs/signature.cpp sqs/text.cpp
  sqs/sns/subscription_attributes.cpp sqs/sns/subscriptions.cpp sqs/sns/topic_attributes.cpp
  sqs/sns/topics.cpp)
target_link_libraries(muster_sqs
  PUBLIC muster_web
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
