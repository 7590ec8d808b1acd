pkg_check_modules(Libpq REQUIRED IMPORTED_TARGET libpq>=14)

add_library(muster_outbox OBJECT command.cpp database.cpp service.cpp table.cpp table_lease.cpp)
muster_target_defaults(muster_outbox)
target_link_libraries(muster_outbox PRIVATE muster_actors muster_client muster_supervisors
  nlohmann_json::nlohmann_json PkgConfig::Libpq spdlog::spdlog)
