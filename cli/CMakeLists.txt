find_package(CLI11 2.1 REQUIRED)

add_subdirectory(load)

muster_program(muster_cli
  connect.cpp daemon.cpp main.cpp
  actors/actor.cpp actors/export_actors.cpp actors/exported_actor.cpp actors/import_actors.cpp
  apply/apply.cpp apply/declarations.cpp apply/plan.cpp
  arguments/values.cpp
  cluster/authority.cpp cluster/backup.cpp cluster/certs.cpp cluster/members.cpp cluster/recover.cpp
  cluster/tree.cpp cluster/verify.cpp cluster/workers.cpp
  input/input.cpp input/json_file.cpp input/json_syntax.cpp input/lines.cpp
  jobs/add.cpp jobs/bulk.cpp jobs/chosen_job.cpp jobs/control.cpp jobs/cron.cpp jobs/export.cpp
  jobs/export_format.cpp jobs/exported_job.cpp jobs/import.cpp jobs/job_file.cpp
  jobs/job_options.cpp jobs/logs.cpp jobs/replay.cpp jobs/show.cpp jobs/upload.cpp
  keep/child_session.cpp keep/child_socket.cpp keep/kept_child.cpp
  load/bench.cpp
  output/json.cpp output/progress.cpp output/terminal.cpp
  queues/deletion.cpp queues/queue.cpp queues/settings.cpp queues/stray_globs.cpp queues/tenants.cpp
  serve/config.cpp serve/ports.cpp serve/security.cpp serve/serve.cpp serve/for_tests.cpp
  serve/test_clock.cpp serve/waiting_ports.cpp serve/watching_broker.cpp
  tasks/messages.cpp tasks/step_process.cpp tasks/steps.cpp tasks/task.cpp
  tasks/task_at_server.cpp tasks/task_at_worker.cpp tasks/worker_socket.cpp
  top/frame.cpp top/screen.cpp top/survey.cpp top/top.cpp
  topics/topic.cpp topics/topic_read.cpp
  worker/command_log.cpp worker/command_worker.cpp worker/process_tree.cpp worker/programs.cpp
  worker/remote_broker.cpp worker/remote_check_in.cpp
  worker/script.cpp worker/script_call.cpp worker/work.cpp)
set_target_properties(muster_cli PROPERTIES OUTPUT_NAME muster)
target_link_libraries(muster_cli PRIVATE muster_actors muster_http muster_pool muster_resp muster_server
  muster_sqs muster_storage muster_supervisors nlohmann_json::nlohmann_json OpenSSL::SSL spdlog::spdlog)

target_link_libraries(muster_cli PRIVATE muster_channel muster_client muster_load muster_tasks)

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
  arguments/actors.cpp arguments/operating.cpp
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
