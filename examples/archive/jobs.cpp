#include "examples/archive/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "examples/archive/chaos.hpp"
#include "examples/archive/names.hpp"
#include "examples/archive/sha256.hpp"

namespace archive {
namespace {

using namespace std::chrono_literals;

/// A task may have a million steps. The files past this are left to another parent.
constexpr std::size_t max_children = 900'000;

/// A child's name is short however long its path, and changes with its file.
std::string child_name(const File& file) {
  return file.path.substr(0, 200) + '@' +
         Sha256{}.add(file.path).add("\n").add(file.version).hex().substr(0, 32);
}

}  // namespace

Jobs::Jobs(muster::Node& node, std::string queue, const Destination& destination,
           const Survey& found)
    : node_(node),
      queue_(std::move(queue)),
      parents_queue_(queue_ + "-folder"),
      destination_(destination),
      found_(found) {
  // Only crashes are retried, and they are not the file's fault.
  muster::QueueSettings settings{
      .attempts = 5 * Chaos::max_crashes, .backoff_min = 10ms, .backoff_max = 100ms};
  node_.configure(parents_queue_, settings);
  settings.retention = 36'500 * 24h;
  node_.configure(queue_, settings);
}

Tally Jobs::archive_folder(muster::Context& job) const {
  job.step("spawn", [&] {
    std::vector<File> files = files_without_child();
    const std::size_t spawned = node_.find(job.id()).value().info().children;
    files.resize(std::min(files.size(), max_children - std::min(spawned, max_children)));
    job.spawn_many("file", queue_, files, {}, child_name);
  });

  // Here the parent gives up its worker. It starts from the top again once its last child has
  // ended.
  Tally tally;
  job.join_all<Copy>("join", [&](const muster::Child<Copy>& child) {
    ++(child.result ? tally.archived : tally.failed);
    if (child.result) tally.bytes += child.result->bytes;
  });
  return tally;
}

Copy Jobs::archive_file(muster::Context& job, const File& file) const {
  try {
    return compress(destination_, unescape(file.path), [&](const std::string& progress) {
      if (job.stop_requested()) throw std::runtime_error{"stopped"};
      job.progress(progress);
    });
  } catch (const std::system_error& error) {
    // Trying again a moment later would meet the same refusal. The next run does try again.
    throw muster::Fatal{error.what()};
  }
}

void Jobs::work(muster::Duration lease) const {
  node_.work<std::string>(parents_queue_, {.lease = lease},
                          [jobs = *this](muster::Context& job, const std::string&) {
                            return jobs.archive_folder(job);
                          });
  node_.work<File>(
      queue_,
      {.concurrency = std::clamp(2 * std::thread::hardware_concurrency(), 8U, 64U), .lease = lease},
      [jobs = *this](muster::Context& job, const File& file) {
        return jobs.archive_file(job, file);
      });
}

muster::Job Jobs::parent() const {
  return node_.add(parents_queue_, escape(destination_.source().native()), {.unique = "folder"});
}

void Jobs::remove_outdated() const {
  std::vector<std::string> outdated;
  node_.for_each_job(queue_, {}, [&](const muster::JobInfo& job) {
    const auto file = muster::decode<File>(job.body);
    const auto found = found_.files.find(file.path);
    std::error_code unreadable;
    const bool has_copy =
        job.status == muster::Status::succeeded &&
        exists(destination_.root() / Destination::copy_of(unescape(file.path)), unreadable);
    if (found == found_.files.end() || found->second != file.version ||
        (job.finished && !has_copy)) {
      outdated.push_back(job.id);
    }
  });
  for (const std::string& id : outdated) {
    if (const auto job = node_.find(id)) job->remove();
  }
}

std::vector<File> Jobs::files_without_child() const {
  std::map<std::string, std::string> files = found_.files;
  node_.for_each_job(queue_, {}, [&](const muster::JobInfo& job) {
    files.erase(muster::decode<File>(job.body).path);
  });
  std::vector<File> missing;
  missing.reserve(files.size());
  for (const auto& [path, version] : files) missing.push_back({path, version});
  return missing;
}

Results Jobs::results() const {
  Results results{.failures = found_.failures};
  node_.for_each_job(queue_, {}, [&](const muster::JobInfo& job) {
    const std::string path = muster::decode<File>(job.body).path;
    if (job.status == muster::Status::succeeded) {
      results.copies[path] = muster::decode<Copy>(job.result);
    } else {
      results.failures[path] =
          fmt::format("{} ({} job {})", job.error, to_string(job.status), job.id);
    }
  });
  return results;
}

}  // namespace archive
