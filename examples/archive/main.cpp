// Archives a folder with one parent task and a child for each file. The handlers are in jobs.cpp.

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <array>
#include <muster/muster.hpp>
#include <thread>

#include "examples/archive/chaos.hpp"
#include "examples/archive/destination.hpp"
#include "examples/archive/display.hpp"
#include "examples/archive/jobs.hpp"
#include "examples/archive/names.hpp"
#include "examples/archive/survey.hpp"

namespace archive {
namespace {

using namespace std::chrono_literals;

constexpr const char* usage =
    R"(Usage: muster-archive [DIR] [--out DIR] [--chaos] [--cluster HOST:PORT,...]
Gzips and verifies each file under DIR (/usr/share/doc), then writes SHA256SUMS of the originals.
  --out DIR  where the archive goes (./muster-archive); run again with the same one to resume
  --chaos    crashes workers on purpose, to show the restarts
  --cluster  keeps the jobs on the cluster with these cluster ports, and runs as a worker node
)";

struct Arguments {
  std::filesystem::path source = "/usr/share/doc";
  std::filesystem::path out = "muster-archive";
  std::optional<std::string> cluster;
  bool chaos = false;
  bool help = false;
};

std::optional<Arguments> parse_arguments(int argc, char** argv) {
  constexpr std::array<option, 5> options{{{"out", required_argument, nullptr, 'o'},
                                           {"chaos", no_argument, nullptr, 'c'},
                                           {"cluster", required_argument, nullptr, 'C'},
                                           {"help", no_argument, nullptr, 'h'}}};
  Arguments arguments;
  for (int found = 0; (found = ::getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    switch (found) {
      case 'o': arguments.out = optarg; break;
      case 'c': arguments.chaos = true; break;
      case 'C': arguments.cluster = optarg; break;
      case 'h': arguments.help = true; break;
      default: return std::nullopt;
    }
  }
  if (optind < argc) arguments.source = argv[optind++];
  if (optind < argc || arguments.source.empty() || arguments.out.empty()) return std::nullopt;
  return arguments;
}

/// One parent is enough, unless the folder has changed since a killed run's parent looked at it, or
/// has more files than a task may have children.
void await_jobs(muster::Node& node, const std::string& queue, const Jobs& jobs, std::uint64_t total,
                std::optional<Chaos>& chaos) {
  ProgressDisplay display{total};
  do {
    const muster::Job parent = jobs.parent();
    for (bool done = false; !done;) {
      if (chaos) chaos->strike();
      const bool joined = parent.wait_for(100ms);
      const muster::QueueCounts counts = node.counts(queue);
      display.show(std::min(total, counts.succeeded + counts.dead + counts.cancelled));
      // A parent that has died may have left children.
      done = joined && counts.unfinished() == 0;
      if (joined && !done) std::this_thread::sleep_for(100ms);
    }
  } while (!jobs.files_without_child().empty());
}

void write_checksums(const Destination& destination, const Results& results) {
  std::string text;
  for (const auto& [path, copy] : results.copies)
    text += checksum_line(copy.sha256, unescape(path));
  destination.write_checksums(text);
}

void print_summary(const Destination& destination, const Survey& found, const Results& results) {
  Copy total;
  for (const auto& [path, copy] : results.copies) {
    total.bytes += copy.bytes;
    total.compressed_bytes += copy.compressed_bytes;
  }
  fmt::print("Archived {}: {}, compressed to {}.\n", count_of(results.copies.size(), "file"),
             size_of(total.bytes), size_of(total.compressed_bytes));
  if (found.skipped > 0) {
    fmt::print("Skipped {} (symbolic links, FIFOs, sockets and devices).\n",
               count_of(found.skipped, "special file"));
  }
  if (!results.copies.empty()) {
    fmt::print("To check the originals: (cd {} && sha256sum -c {})\n",
               shell_word(destination.source().native()),
               shell_word(destination.checksums().native()));
  }
  if (results.failures.empty()) return;
  fmt::print("Could not archive {}, which the next run will try again:\n",
             count_of(results.failures.size(), "path"));
  for (const auto& [path, reason] : results.failures) fmt::print("  {}: {}\n", path, reason);
}

/// Returns whether every file is in the archive.
bool run(const Arguments& arguments) {
  Destination destination{arguments.source, arguments.out};
  Survey found;  // The handlers read it, so it must outlive the node.
  auto node = arguments.cluster ? muster::Node::connect({*arguments.cluster})
                                : muster::Node::open(destination.jobs());
  const std::string queue = arguments.cluster ? "archive-" + destination.tag() : "archive";
  destination.claim();

  found = survey(destination.source(), destination.root());
  const Jobs jobs{node, queue, destination, found};
  jobs.remove_outdated();
  fmt::print("Archiving {} of {} into {}\n", count_of(found.files.size(), "file"),
             escape(destination.source().native()), escape(destination.root().native()));
  if (const std::uint64_t done = node.counts(queue).succeeded; done > 0) {
    fmt::print("Resuming: {} already done.\n", count_of(done, "file"));
  }
  std::fflush(stdout);

  // The lease is how long the next run will wait for the jobs that this one is killed in. On a
  // cluster it must also outlast a failover.
  jobs.work(arguments.cluster ? 10s : 2s);

  std::optional<Chaos> chaos;
  if (arguments.chaos) chaos.emplace(node, queue);
  await_jobs(node, queue, jobs, found.files.size(), chaos);
  if (chaos)
    fmt::print("Supervisors restarted {}.\n", count_of(chaos->restarts(), "crashed worker"));

  const Results results = jobs.results();
  write_checksums(destination, results);
  print_summary(destination, found, results);
  return results.failures.empty();
}

}  // namespace
}  // namespace archive

int main(int argc, char** argv) {
  const auto arguments = archive::parse_arguments(argc, argv);
  if (!arguments || arguments->help) {
    std::fputs(archive::usage, arguments ? stdout : stderr);
    return arguments ? 0 : 2;
  }
  archive::set_up_log(arguments->chaos);
  try {
    return archive::run(*arguments) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "muster-archive: {}\n", error.what());
    return 1;
  }
}
