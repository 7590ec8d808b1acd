pkg_check_modules(Libpq REQUIRED IMPORTED_TARGET libpq>=14)

add_library(muster_outbox OBJECT baton.cpp command.cpp database.cpp relay.cpp table.cpp)
muster_target_defaults(muster_outbox)
target_link_libraries(muster_outbox PRIVATE muster_actors muster_protocol muster_supervisors
  nlohmann_json::nlohmann_json PkgConfig::Libpq spdlog::spdlog)
