muster_library(muster_tls certificate.cpp stream.cpp)
target_link_libraries(muster_tls PUBLIC muster_model PRIVATE OpenSSL::SSL spdlog::spdlog)
