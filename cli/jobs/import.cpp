// `muster import`. Each job is added under ONCE with the id that it had, and each actor only if it
// is new. So the server, and no file of ours, remembers how far an import has come.

#include <fmt/core.h>

#include "cli/actors/import_actors.hpp"
#include "cli/commands.hpp"
#include "cli/jobs/exported_job.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

protocol::AddJob job_to_import(const Import& request, std::string_view line) {
  LineMembers members{line};
  ExportedJob read = read_exported_job(members);
  if (request.to) read.job.queue = *request.to;
  return {{.job = std::move(read.job), .once = request.name + ':' + read.id}};
}

void report_import(const Import& request, std::size_t jobs, const LineSet& skipped,
                   const ActorImport& actors) {
  if (!skipped.empty()) {
    complain(fmt::format(
        "skipped {}: a job was imported with the same id, or has the same name, unique or dedup; "
        "with another --name, ids count as new",
        runtime::printable(skipped.describe())));
  }
  if (!actors.present().empty()) {
    complain(fmt::format("skipped {}: the actor has a state or a timer already, and keeps it",
                         runtime::printable(actors.present().describe())));
  }
  const std::size_t imported = jobs - skipped.size();
  std::string json = fmt::format(R"("imported":{},"skipped":{})", imported, skipped.size());
  std::string text = runtime::counted(imported, "job", "jobs");
  if (!actors.empty()) {
    json += fmt::format(R"(,"actors-imported":{},"actors-skipped":{})", actors.imported(),
                        actors.present().size());
    text += " and " + runtime::counted(actors.imported(), "actor", "actors");
  }
  print(request.client.json ? '{' + json + "}\n" : "imported " + text + '\n');
}

}  // namespace

int run(const Import& request) {
  if (request.to) check_job(*request.to, {});
  if (request.name.size() > ExportedJob::max_id_bytes)
    throw UsageError{fmt::format("--name may have {} bytes", ExportedJob::max_id_bytes)};
  ActorImport actors{request};
  std::vector<bool> has_kind;
  const auto check_line = [&](std::string_view line) {
    LineMembers members{line};
    const auto kind = members.text("kind");
    has_kind.push_back(kind.has_value());
    if (kind) return actors.note(*kind, members);
    read_exported_job(members);
  };
  JobFile file{request.file, {"line", ExportedJob::max_line_bytes, check_line}};
  Upload upload{
      file, request.client, {[&](std::string_view line) { return job_to_import(request, line); }}};
  try {
    if (!actors.empty()) {
      actors.prepare();
      file.select(has_kind);
      actors.send_all(file);
    }
    has_kind.flip();
    file.select(std::move(has_kind));
    if (actors.empty() || file.jobs() > 0) upload.send_all();
    actors.resume();
  } catch (const Failure& failure) {
    throw Failure{failure.what() + std::string{"\nThe same command adds only what is missing."} +
                  actors.pauses()};
  }
  report_import(request, file.jobs(), upload.present(), actors);
  return exit_success;
}

}  // namespace muster::cli
