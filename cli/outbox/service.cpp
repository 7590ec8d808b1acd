#include "cli/outbox/service.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <sstream>
#include <thread>

#include "cli/outbox/table.hpp"
#include "cli/outbox/table_lease.hpp"
#include "protocol/json/requests.hpp"
#include "protocol/operations/new_job.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli::outbox {
namespace {

constexpr std::size_t batch_rows = 1'000;

// The relay polls for rows. NOTIFY would make the application's transactions commit one at a time,
// and keep them from being prepared. The pause doubles while the table stays empty.
constexpr runtime::Millis shortest_pause{5};
constexpr runtime::Millis longest_pause{1'000};

/// Its options are spelled as over HTTP. Throws `protocol::BadRequest`.
runtime::NewJob job_of(Row& row, runtime::Millis remember) {
  if (row.too_big || row.body.size() > runtime::limits::body_bytes)
    throw protocol::BadRequest{"the row has more than 16 MiB"};
  const protocol::Datum options = protocol::read_json(row.options);
  if (options.type != protocol::Datum::Type::object)
    throw protocol::BadRequest{"its options must be a JSON object"};

  runtime::NewJob job{std::move(row.queue), std::move(row.body)};
  protocol::Parameters parameters{protocol::Dialect::json};
  protocol::job_options(parameters, job.options);
  read_fields(parameters, protocol::members_of(options));
  // A restore of the database may bring back a row that has already become a job.
  if (!protocol::has_claim_option(job.options) && remember.count() > 0)
    protocol::deduplicate(job.options, "outbox:" + row.name, remember);
  return job;
}

std::set<std::string> split_names(const std::string& names) {
  std::set<std::string> all;
  std::istringstream text{names};
  for (std::string name; std::getline(text, name, ',');) all.insert(name);
  return all;
}

class OutboxService final : public actors::Service {
 public:
  explicit OutboxService(Outbox options) : options_(std::move(options)) {}

  void run() override {
    std::optional<TableLease> lease;
    const auto carry_on = [&] {
      if (aborted_) throw Failure{"it was stopped"};
      if (lease) lease->renew_if_due();
    };
    Database database{options_.url, carry_on};
    Table table{database, quote_table(options_.table)};
    queue_ = options_.baton.value_or("outbox." + table.identity());
    lease.emplace(options_.client.servers, queue_, options_.lease);
    spdlog::info("relaying {} to {}; its baton is in the queue {}",
                 runtime::printable(options_.table), to_string(options_.client.servers),
                 runtime::printable(queue_, runtime::limits::name_bytes));
    if (const auto upgrade = table.pending_upgrade()) {
      spdlog::warn("the table's trigger is not needed, and slows every commit; drop it with: {}",
                   runtime::printable(*upgrade));
    }
    for (runtime::Millis pause = shortest_pause;;) {
      carry_on();
      if (const auto names = lease->is_held() ? std::nullopt : lease->take()) {
        table.remove(*names);
        removed_ = split_names(*names);
      }
      // It stops only here, once the rows that have become jobs are deleted.
      if (draining_) return;
      if (!lease->is_held()) continue;
      if (std::vector<Row> rows = read(table); !rows.empty()) {
        add_jobs(std::move(rows), table, *lease);
        pause = shortest_pause;
      } else {
        std::this_thread::sleep_for(pause);
        pause = std::min({2 * pause, options_.poll, longest_pause, options_.lease / 4});
      }
    }
  }

  void drain() override { draining_ = true; }
  void abort() override { aborted_ = true; }

 private:
  /// Gives none if it has had to set some aside.
  std::vector<Row> read(Table& table) const {
    try {
      return table.read(most_rows_);
    } catch (const Untranslatable&) {
      const std::vector<Row> rows = table.find_untranslatable(most_rows_);
      if (rows.empty()) throw;
      for (const Row& row : rows) set_aside(table, row, "it has a character that UTF-8 lacks");
      return {};
    }
  }

  void add_jobs(std::vector<Row> rows, Table& table, TableLease& lease) {
    std::vector<const Row*> good;
    std::string names;
    std::vector<runtime::NewJob> jobs;
    for (Row& row : rows) {
      if (removed_.contains(row.name))  // It would be added again and again.
        throw Failure{"row " + row.name + " outlives its DELETE: a policy or a trigger keeps it"};
      try {
        if (row.queue == queue_) throw protocol::BadRequest{"that queue is the baton's"};
        jobs.push_back(job_of(row, options_.remember));
        names.append(good.empty() ? "" : ",").append(row.name);
        good.push_back(&row);
      } catch (const protocol::BadRequest& problem) {
        set_aside(table, row, client::describe({problem.code, problem.message}));
      }
    }
    if (good.empty()) return;
    const auto refusal = lease.finish(names, std::move(jobs));
    // The server refuses a batch as a whole, so halving it finds the row at fault.
    most_rows_ = refusal ? (good.size() + 1) / 2 : std::min(2 * most_rows_, batch_rows);
    if (refusal && good.size() == 1) set_aside(table, *good.front(), *refusal);
  }

  static void set_aside(Table& table, const Row& row, std::string_view reason) {
    // In ASCII, which every database's encoding can hold.
    std::string text = runtime::printable(reason, 1000);
    std::ranges::replace_if(
        text, [](unsigned char byte) { return byte > 127; }, '?');
    table.set_aside(row.name, text);
    spdlog::warn("row {} is set aside: {}", row.name, text);
  }

  Outbox options_;
  std::string queue_;
  std::set<std::string> removed_;  ///< The names that came with the baton.
  std::size_t most_rows_ = batch_rows;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> aborted_ = false;
};

}  // namespace

std::unique_ptr<actors::Service> make_service(const Outbox& options) {
  return std::make_unique<OutboxService>(options);
}

}  // namespace muster::cli::outbox
