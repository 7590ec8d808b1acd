#include "gateways/resp/commands/info.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <bitset>
#include <fstream>

#include "gateways/resp/commands/records.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

class Report {
 public:
  void section(std::string_view name) {
    text_.append(text_.empty() ? "# " : "\r\n# ").append(name).append("\r\n");
  }
  void line(std::string_view name, std::string_view value) {
    text_.append(name).append(":").append(value).append("\r\n");
  }
  void line(std::string_view name, std::integral auto value) { line(name, std::to_string(value)); }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void server(Report& report, const Host& host, const Totals& /*totals*/) {
  const auto uptime = std::chrono::steady_clock::now() - host.started;
  report.line("disque_version", "1.0-rc1");
  report.line("muster_version", MUSTER_VERSION);
  report.line("node_id", host.node_id);
  report.line("process_id", getpid());
  report.line("tcp_port", host.port);
  report.line("uptime_in_seconds", std::chrono::floor<std::chrono::seconds>(uptime).count());
}

void clients(Report& report, const Host& host, const Totals& totals) {
  report.line("connected_clients", host.traffic.connected);
  report.line("blocked_clients", totals.blocked);
  report.line("maxclients", host.max_connections);
}

void memory(Report& report, const Host& host, const Totals& /*totals*/) {
  report.line("mem_clients_normal", host.buffers.bytes);
  std::uint64_t mapped_pages = 0;
  std::uint64_t resident_pages = 0;
  if (std::ifstream statm{"/proc/self/statm"}; statm >> mapped_pages >> resident_pages) {
    report.line("used_memory_rss", resident_pages * sysconf(_SC_PAGESIZE));
  }
}

void jobs(Report& report, const Host& /*host*/, const Totals& totals) {
  std::uint64_t unfinished = 0;
  for (const Status status : all_statuses) {
    if (!is_finished(status)) unfinished += totals.counts[status];
  }
  report.line("registered_jobs", unfinished);
  for (const Status status : all_statuses) {
    report.line(std::string{name(status)} + "_jobs", totals.counts[status]);
  }
}

void queues(Report& report, const Host& /*host*/, const Totals& totals) {
  report.line("registered_queues", totals.queues);
}

/// The port opens only once the node has loaded.
void persistence(Report& report, const Host& /*host*/, const Totals& /*totals*/) {
  report.line("loading", 0);
}

void stats(Report& report, const Host& host, const Totals& /*totals*/) {
  report.line("total_connections_received", host.traffic.accepted);
  report.line("total_commands_processed", host.traffic.commands);
  report.line("total_net_input_bytes", host.traffic.bytes_in);
  report.line("total_net_output_bytes", host.traffic.bytes_out);
  report.line("rejected_connections", host.traffic.rejected);
  report.line("overload_refusals", host.traffic.refused);
  report.line("evicted_clients", host.traffic.shed);
}

void cpu(Report& report, const Host& /*host*/, const Totals& /*totals*/) {
  const auto seconds = [](timeval time) {
    return std::to_string(time.tv_sec) + '.' + std::to_string(1'000'000 + time.tv_usec).substr(1);
  };
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report.line("used_cpu_sys", seconds(usage.ru_stime));
  report.line("used_cpu_user", seconds(usage.ru_utime));
}

struct Section {
  std::string_view name;
  void (*write)(Report&, const Host&, const Totals&);
  bool needs_totals = false;
};

constexpr auto sections = std::to_array<Section>({
    {"Server", server},
    {"Clients", clients, true},
    {"Memory", memory},
    {"Jobs", jobs, true},
    {"Queues", queues, true},
    {"Persistence", persistence},
    {"Stats", stats},
    {"CPU", cpu},
});

}  // namespace

Plan info(Arguments& arguments, const Host& /*host*/) {
  std::bitset<sections.size()> wanted;
  if (!arguments.more()) wanted.set();
  while (arguments.more()) {
    if (arguments.accept("all") || arguments.accept("default") || arguments.accept("everything")) {
      wanted.set();
      continue;
    }
    const std::string_view name = arguments.text("the section");
    for (std::size_t i = 0; i < sections.size(); ++i) {
      if (equal_ignoring_case(name, sections[i].name)) wanted.set(i);
    }
  }

  const auto format = [wanted](Response& response, const Totals& totals) {
    Report report;
    for (std::size_t i = 0; i < sections.size(); ++i) {
      if (!wanted[i]) continue;
      report.section(sections[i].name);
      sections[i].write(report, response.host, totals);
    }
    response.out.bulk(report.text());
  };
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (wanted[i] && sections[i].needs_totals) return ask(Query{CountAll{}}, format);
  }
  return answer([format](Response& response) { format(response, {}); });
}

}  // namespace muster::resp
