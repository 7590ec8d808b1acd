#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "cli/commands.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/jobs/upload.hpp"
#include "cli/old_client/race.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;

/// How long `--wait` bears with servers that cannot be reached.
constexpr auto longest_outage = 60s;
constexpr auto reconnect_pause = 250ms;

Words add_command(const Add& add, std::string_view body) {
  Words words{"ADDJOB", add.queue, std::string{body}, "0"};
  append_options(words, add.options);
  return words;
}

/// Prints an entry for each job as it comes. With `--file --json` they form one array.
class Output {
 public:
  explicit Output(const Add& add) : json_(add.client.json), many_(add.file.has_value()) {}

  void id(const std::string& id, std::size_t line = 0) {
    if (!json_) {
      pending_ += runtime::printable(id) + '\n';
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

/// Waits for jobs to finish, through restarts of the server.
class Waiter {
 public:
  Waiter(const ClientOptions& options, Output& output) : options_(options), output_(output) {}

  /// Prints the job once it has finished, and says whether it succeeded.
  bool await(const std::string& id) {
    Answer end;
    while (end.is_null()) end = ask({"WAITJOB", id, std::to_string(Connection::slice.count())});
    const std::string& status = end.at(0).text();
    const std::string& result_or_error = end.at(1).bytes;
    const bool succeeded = status == "succeeded";
    if (options_.json) {
      const Answer job = ask({"SHOW", id});
      if (job.is_null()) throw Failure{"job " + id + " has finished, and is no longer kept"};
      output_.entry(json_job(job));
    } else if (succeeded) {
      output_.result(result_or_error);
    }
    output_.flush();
    if (!succeeded) {
      complain(printable_lines(fmt::format("job {} is {}{}{}", id, status,
                                           result_or_error.empty() ? "" : ": ", result_or_error)));
    }
    return succeeded;
  }

 private:
  Answer ask(const Words& words) {
    const auto deadline = std::chrono::steady_clock::now() + longest_outage;
    for (;;) {
      try {
        return ask_once(words);
      } catch (const Disconnected& failure) {
        connection_.reset();
        std::rotate(servers_.begin(), servers_.begin() + 1, servers_.end());
        if (std::chrono::steady_clock::now() > deadline) {
          throw Failure{fmt::format("job {} was added, but cannot be waited for: {}", words[1],
                                    failure.what())};
        }
        std::this_thread::sleep_for(reconnect_pause);
      }
    }
  }

  Answer ask_once(const Words& words) {
    if (!connection_) {
      connection_ = connect_to_any(servers_);
      std::rotate(servers_.begin(), std::ranges::find(servers_, connection_->address()),
                  servers_.end());
    }
    connection_->send(words);
    Answer answer = connection_->receive(Connection::slice + Connection::short_patience);
    if (answer.code() == "UNAVAILABLE") throw Disconnected{describe_refusal(answer)};
    if (answer.is_error()) throw Failure{"job " + words[1] + ": " + describe_refusal(answer)};
    return answer;
  }

  const ClientOptions& options_;
  Output& output_;
  std::vector<Address> servers_ = options_.servers;  ///< The one in use comes first.
  std::optional<Connection> connection_;
};

/// The ids are kept only for `--wait`.
std::vector<std::string> add_file(const Add& add, const std::string& path, Output& output) {
  std::vector<std::string> ids;
  JobFile file{path};
  Upload upload{
      file,
      add.client,
      {.command = [&](std::string_view body) { return add_command(add, body); },
       .on_added = [&](const std::string& id,
                       std::size_t line) { add.wait ? ids.push_back(id) : output.id(id, line); },
       .on_batch_end = [&] { output.flush(); }}};
  try {
    upload.send_all();
  } catch (const Failure& failure) {
    // The account of the lines matters more than a fault in printing their ids.
    try {
      output.finish();
    } catch (const Failure&) {
      throw failure;
    }
    throw;
  }
  return ids;
}

std::vector<std::string> add_one(const Add& add, Output& output) {
  const std::string body = read_operand(add.body.value_or(""));
  Client client{add.client};
  try {
    const std::string id = client.call(add_command(add, body)).text();
    if (!add.wait) output.id(id);
    return {id};
  } catch (const Disconnected& failure) {
    throw Failure{std::string{failure.what()} + "; the job may have been added"};
  }
}

}  // namespace

int run(const Add& add) {
  check_job(add.queue, add.options);
  Output output{add};
  const std::vector<std::string> ids =
      add.file ? add_file(add, *add.file, output) : add_one(add, output);
  bool all_succeeded = true;
  if (add.wait) {
    Waiter waiter{add.client, output};
    std::optional<ProgressBar> progress;
    if (ids.size() > 1) progress.emplace("waiting", ids.size());
    for (const std::string& id : ids) {
      all_succeeded &= waiter.await(id);
      if (progress) progress->advance();
    }
  }
  output.finish();
  return all_succeeded ? exit_success : exit_failure;
}

}  // namespace muster::cli
