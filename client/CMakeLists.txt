pkg_check_modules(Hiredis REQUIRED IMPORTED_TARGET hiredis>=0.14)

muster_library(muster_client client.cpp connection.cpp endpoint.cpp hedge.cpp)
target_link_libraries(muster_client PUBLIC muster_protocol muster_tls
  PRIVATE PkgConfig::Hiredis Threads::Threads)
