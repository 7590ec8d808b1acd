# The SQS and SNS APIs, with no socket and no node.
muster_library(muster_sqs
  actions.cpp attributes.cpp batch.cpp call.cpp catalogue.cpp contents.cpp digests.cpp exchange.cpp
  fault.cpp input.cpp output.cpp permissions.cpp queues.cpp receiving.cpp redrive.cpp sending.cpp
  signature.cpp subscriptions.cpp text.cpp topics.cpp)
target_link_libraries(muster_sqs
  PUBLIC muster_http_message muster_resp_protocol
  PRIVATE nlohmann_json::nlohmann_json OpenSSL::Crypto)
