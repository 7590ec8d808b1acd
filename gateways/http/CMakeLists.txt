pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core>=1.0)

# Beast is slow to compile, so it has one small file, which seldom changes, to itself.
muster_library(muster_http_reader ../web/reader.cpp)
target_link_libraries(muster_http_reader PRIVATE Boost::headers)

set(MUSTER_DASHBOARD ${PROJECT_SOURCE_DIR}/dashboard/dist CACHE PATH
  "The folder of files that the HTTP port serves; it need not exist")
include(Embed)
muster_embed(muster_http_files ${MUSTER_DASHBOARD})

# Requests and responses, which gateways/sqs has too.
muster_library(muster_http_message ../../protocol/json/json.cpp ../web/message.cpp ../../protocol/json/stand_ins.cpp)
target_link_libraries(muster_http_message
  PRIVATE muster_model nlohmann_json::nlohmann_json OpenSSL::Crypto)

muster_library(muster_http
  fields.cpp form.cpp gateway.cpp metrics.cpp openapi.cpp routes.cpp
  ../web/session.cpp shape.cpp site.cpp specimens.cpp stream.cpp value.cpp)
target_link_libraries(muster_http
  PUBLIC muster_resp
  PRIVATE muster_http_files muster_http_message muster_http_reader muster_resp_protocol muster_sqs
    nlohmann_json::nlohmann_json PkgConfig::Prometheus)
target_compile_definitions(muster_http PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
