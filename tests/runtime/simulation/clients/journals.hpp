#pragma once

#include "tests/runtime/simulation/clients/programs.hpp"
#include "tests/runtime/simulation/clients/tasks.hpp"

namespace muster::simulation {

/// The handler of a task that keeps a journal, as docs/journal.md has it: it replays the record,
/// sends exchanges, and stays in its worker's memory while it waits. As in `Tasks`, each attempt
/// proposes values of its own.
class Journals {
 public:
  Journals(Office& office, Tasks& tasks) : office_(office), world_(office.world), tasks_(tasks) {}

  /// Half of the tasks do.
  static bool keeps_one(const std::string& body) { return std::stoul(body.substr(1)) % 2 == 1; }
  /// Each life of a node's process is another keeper.
  static std::uint64_t keeper_of(Node& node) { return node.tenant().life() << 16 | node.id(); }

  /// Calls `done` if the attempt gets to the end of its program.
  void run(const Holder& holder, std::function<void()> done);

 private:
  /// What a handler has in memory.
  struct Handler {
    Program program;
    std::size_t next = 0;
    std::map<std::string, StepEntry> record;
    WritePosition position;
    std::vector<Exchange::Write> unsent;
    std::vector<std::string> written;  // All of its items, whoever has stored them.
  };
  /// A handler under one lease.
  struct Attempt {
    Holder holder;
    std::function<void()> done;
    Handler handler;
    std::uint64_t exchanges = 0;
  };
  using Shared = std::shared_ptr<Attempt>;
  struct Parked {
    Fence fence{};
    std::optional<Handler> handler;  // Unless it has been evicted.
  };

  bool resume(const Shared& attempt, Fence suspended_by);
  void load(const Shared& attempt, std::uint32_t from);
  void learn(Attempt& attempt, const StepEntry& entry);

  void go_on(const Shared& attempt);
  bool pass(Attempt& attempt, const Statement& statement);
  void write(Attempt& attempt);
  void call(const Shared& attempt, const Statement& statement);
  void send_map(const Shared& attempt, std::uint32_t first);
  void advance(const Shared& attempt, const Statement& statement);
  void send(const Shared& attempt, Exchange exchange);
  void send_again(const Shared& attempt, const Exchange& exchange);
  void exchanged(const Shared& attempt, const Exchange& exchange, const Exchanged& reply);
  void conclude(const Shared& attempt);

  /// `what` must be the same each time in one round of the task.
  void expect_same(const Attempt& attempt, const std::string& name, const std::string& what);
  void check_losers(const Attempt& attempt, const Statement& race, const StepEntry& winner);
  void check_map(const Attempt& attempt, const StepEntry& map);

  Office& office_;
  World& world_;
  Tasks& tasks_;
  std::map<std::pair<std::uint64_t, JobId>, Parked> parked_;  // By keeper.
  std::map<std::tuple<JobId, std::uint32_t, std::string>, std::string> answers_;
};

}  // namespace muster::simulation
