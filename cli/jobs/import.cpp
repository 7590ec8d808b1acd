// `muster import`. Each job is added under ONCE with the id that it had, so the server, and no file
// of ours, remembers how far an import has come.

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/jobs/exported_job.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

protocol::AddJob job_to_import(const Import& request, std::string_view line) {
  ExportedJob read = read_exported_job(line);
  if (request.to) read.job.queue = *request.to;
  return {{.job = std::move(read.job), .once = request.name + ':' + read.id}};
}

}  // namespace

int run(const Import& request) {
  if (request.to) check_job(*request.to, {});
  if (request.name.size() > ExportedJob::max_id_bytes)
    throw UsageError{fmt::format("--name may have {} bytes", ExportedJob::max_id_bytes)};
  JobFile file{request.file, {"line", ExportedJob::max_line_bytes, read_exported_job}};
  Upload upload{
      file, request.client, {[&](std::string_view line) { return job_to_import(request, line); }}};
  try {
    upload.send_all();
  } catch (const Failure& failure) {
    throw Failure{failure.what() + std::string{"\nThe same command adds only what is missing."}};
  }

  const std::size_t skipped = upload.present().size();
  const std::size_t imported = file.jobs() - skipped;
  if (skipped > 0) {
    complain(fmt::format(
        "skipped {}: a job was imported with the same id, or has the same name, unique or dedup; "
        "with another --name, ids count as new",
        runtime::printable(upload.present().describe())));
  }
  print(request.client.json
            ? fmt::format("{{\"imported\":{},\"skipped\":{}}}\n", imported, skipped)
            : fmt::format("imported {}\n", runtime::counted(imported, "job", "jobs")));
  return exit_success;
}

}  // namespace muster::cli
