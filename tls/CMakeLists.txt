muster_library(muster_tls certificate.cpp stream.cpp)
target_link_libraries(muster_tls PRIVATE muster_model OpenSSL::SSL spdlog::spdlog)
