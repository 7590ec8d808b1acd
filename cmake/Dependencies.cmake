# Everything comes from the system; scripts/build installs it.

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(CAF 0.17.6 EXACT REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(spdlog 1.10 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
pkg_check_modules(RocksDB REQUIRED IMPORTED_TARGET rocksdb>=7.8)
pkg_check_modules(Isal REQUIRED IMPORTED_TARGET libisal>=2.30)
pkg_check_modules(XxHash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
# Replicas diverge under the 0.15 of plain Debian 12; bookworm-backports has 0.22.
pkg_check_modules(Raft REQUIRED IMPORTED_TARGET raft>=0.22.1)
# Only the program and `muster::http` need it.
if(MUSTER_BUILD_PROGRAM)
  pkg_check_modules(Prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core>=1.0)
else()
  pkg_check_modules(Prometheus QUIET IMPORTED_TARGET prometheus-cpp-core>=1.0)
endif()
