#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/connect.hpp"
#include "cli/failure.hpp"
#include "cli/input/input.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/jobs/job_options.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/inspection.hpp"
#include "protocol/operations/jobs.hpp"

namespace muster::cli {
namespace {

/// `--wait` lasts through a restart of the servers.
constexpr client::Patience waiting_patience{.silence = std::chrono::seconds{5},
                                            .outage = std::chrono::seconds{60}};

protocol::AddJob job_to_add(const Add& add, std::string body) {
  return {{.job{add.queue, std::move(body), add.options}}};
}

/// Prints an entry for each job as it comes. With `--file --json` they form one array.
class Output {
 public:
  explicit Output(const Add& add) : json_(add.client.json), many_(add.file.has_value()) {}

  void id(const runtime::JobId& job, std::size_t line = 0) {
    const std::string id = to_string(job);
    if (!json_) {
      pending_.append(id) += '\n';
    } else if (many_) {
      entry(fmt::format(R"({{"line":{},"id":{}}})", line, json_string(id)));
    } else {
      entry(fmt::format(R"({{"id":{}}})", json_string(id)));
    }
  }

  void entry(const std::string& json) {
    if (many_) pending_ += entries_++ == 0 ? "[\n" : ",\n";
    pending_ += json;
  }

  /// A lone result that goes to a file or a pipe is left exactly as it is.
  void result(const std::string& bytes) {
    const bool terminal = output_is_terminal();
    pending_ += terminal ? printable_lines(bytes) : bytes;
    if ((many_ || terminal) && !bytes.ends_with('\n')) pending_ += '\n';
  }

  void flush() { print(std::exchange(pending_, {})); }

  void finish() {
    if (json_) pending_ += !many_ ? "\n" : entries_ == 0 ? "[]\n" : "\n]\n";
    flush();
  }

 private:
  bool json_;
  bool many_;
  std::size_t entries_ = 0;
  std::string pending_;
};

std::string why_unanswered(client::Client& client, const runtime::JobId& id, runtime::Millis time) {
  std::string text = fmt::format("message {} was not answered within {}, and stays in the mailbox",
                                 to_string(id), runtime::format_duration(time));
  if (const auto job = client.call(protocol::get_job, {id})) {
    if (!job->job.waiting_for.empty()) text += "; it waits for " + job->job.waiting_for;
    if (!job->job.error.empty()) text += "; its last error: " + job->job.error;
  }
  return printable_lines(text);
}

/// Prints the job once it has finished, and says whether it succeeded.
bool await_job(client::Client& client, const runtime::JobId& id, const Add& add,
               Output& output) try {
  const auto unless_refused = [&](auto reply) {
    if (!reply) throw Failure{"job " + to_string(id) + ": " + client::describe(reply.error())};
    return std::move(*reply);
  };
  std::optional<runtime::JobInfo> end;
  for (runtime::Millis left = add.timeout.value_or(runtime::Millis::max()); !end;) {
    if (add.timeout && left == runtime::Millis{0})
      throw Failure{why_unanswered(client, id, *add.timeout)};
    const runtime::Millis slice = std::min(left, client::Wait::slice);
    end = unless_refused(client.try_call(protocol::await_result, {id, slice}, {slice}));
    left -= slice;
  }
  const bool succeeded = end->status == runtime::Status::succeeded;
  if (add.client.json) {
    auto job = unless_refused(client.try_call(protocol::get_job, {id}));
    if (!job) throw Failure{"job " + to_string(id) + " has finished, and is no longer kept"};
    output.entry(json_job(*job));
  } else if (succeeded) {
    output.result(end->result);
  }
  output.flush();
  if (!succeeded) {
    complain(printable_lines(fmt::format("job {} is {}{}{}", to_string(id), name(end->status),
                                         end->error.empty() ? "" : ": ", end->error)));
  }
  return succeeded;
} catch (const client::Disconnected& failure) {
  throw Failure{
      fmt::format("job {} was added, but cannot be waited for: {}", to_string(id), failure.what())};
}

/// The ids are kept only for `--wait`.
std::vector<runtime::JobId> add_file(const Add& add, const std::string& path, Output& output) {
  std::vector<runtime::JobId> ids;
  JobFile file{path};
  Upload upload{
      file,
      add.client,
      {.job = [&](std::string_view body) { return job_to_add(add, std::string{body}); },
       .on_added = [&](const runtime::JobId& id,
                       std::size_t line) { add.wait ? ids.push_back(id) : output.id(id, line); },
       .on_batch_end = [&] { output.flush(); }}};
  try {
    upload.send_all();
  } catch (const Failure& failure) {
    // If the ids cannot be printed either, still report what became of each line.
    try {
      output.finish();
    } catch (const Failure&) {
      throw failure;
    }
    throw;
  }
  return ids;
}

std::vector<runtime::JobId> add_one(const Add& add, Output& output) {
  std::string body = read_operand(add.body.value_or(""));
  client::Client client = connect(add.client);
  try {
    const runtime::JobId id = client.call(protocol::add_job, job_to_add(add, std::move(body))).id;
    if (!add.wait) output.id(id);
    return {id};
  } catch (const client::Disconnected& failure) {
    throw Failure{std::string{failure.what()} + "; the job may have been added"};
  }
}

}  // namespace

int run(const Add& add) {
  check_job(add.queue, add.options);
  Output output{add};
  const std::vector<runtime::JobId> ids =
      add.file ? add_file(add, *add.file, output) : add_one(add, output);
  bool all_succeeded = true;
  if (add.wait) {
    client::Client client{add.client.servers, waiting_patience};
    std::optional<ProgressBar> progress;
    if (ids.size() > 1) progress.emplace("waiting", ids.size());
    for (const runtime::JobId& id : ids) {
      all_succeeded &= await_job(client, id, add, output);
      if (progress) progress->advance();
    }
  }
  output.finish();
  return all_succeeded ? exit_success : exit_failure;
}

}  // namespace muster::cli
