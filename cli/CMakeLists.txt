find_package(CLI11 2.1 REQUIRED)
pkg_check_modules(Hiredis REQUIRED IMPORTED_TARGET hiredis>=0.14)

add_subdirectory(load)

muster_program(muster_cli
  bench.cpp
  main.cpp values.cpp address.cpp config.cpp input.cpp json_syntax.cpp
  terminal.cpp progress.cpp report.cpp daemon.cpp security.cpp serve.cpp client_tls.cpp
  answer.cpp endpoint.cpp connection.cpp race.cpp client.cpp add.cpp job_file.cpp inspect.cpp repair.cpp
  export.cpp exported_job.cpp import.cpp settings.cpp stray_globs.cpp upload.cpp
  top/frame.cpp top/screen.cpp top/survey.cpp top/top.cpp
  replay.cpp topic.cpp topic_read.cpp
  backup.cpp verify.cpp
  cluster.cpp recover.cpp queue.cpp cron.cpp job_words.cpp steps.cpp step_process.cpp task.cpp
  authority.cpp certs.cpp
  work.cpp command_worker.cpp remote_broker.cpp worker_protocol.cpp)
set_target_properties(muster_cli PROPERTIES OUTPUT_NAME muster)
target_link_libraries(muster_cli PRIVATE muster_actors muster_http muster_pool muster_resp muster_storage muster_supervisors
  nlohmann_json::nlohmann_json OpenSSL::SSL PkgConfig::Hiredis spdlog::spdlog)

target_link_libraries(muster_cli PRIVATE muster_load)

# A command's memory is freed on another thread than took it, which glibc's allocator is slow at.
# A sanitizer brings its own, and a program that embeds Muster chooses for itself.
if(NOT MUSTER_SANITIZE)
  pkg_check_modules(Jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(muster_cli PRIVATE PkgConfig::Jemalloc)
endif()

# CLI11 is slow to optimise fully. With no optimisation at all, the linker would take these files'
# copies of std::string's functions for the whole program.
add_library(muster_cli_arguments OBJECT
  arguments/completion.cpp arguments/man_page.cpp
  arguments/cron.cpp arguments/jobs.cpp arguments/new_job.cpp arguments/node.cpp
  arguments/outbox.cpp arguments/parse.cpp arguments/steps.cpp arguments/topics.cpp)
muster_target_defaults(muster_cli_arguments)
target_compile_options(muster_cli_arguments PRIVATE $<$<CONFIG:Release>:-O1>)
target_compile_definitions(muster_cli_arguments PRIVATE MUSTER_VERSION="${PROJECT_VERSION}")
target_link_libraries(muster_cli_arguments PRIVATE muster_supervisors
  CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)
target_link_libraries(muster_cli PRIVATE muster_cli_arguments)

add_subdirectory(outbox)
target_link_libraries(muster_cli PRIVATE muster_outbox)
