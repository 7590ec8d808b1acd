// However many large rows something concerns, one entry reads only a few, and later entries the
// rest. The store does the counting here, so a rule that forgets to charge is found.

#include <gtest/gtest.h>

#include "runtime/shard/machine.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/queries.hpp"
#include "runtime/shard/timers.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/audit/audit.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;

class CountingStore : public MemoryStateStore {
 public:
  std::optional<std::string> get(std::string_view key) override {
    auto value = MemoryStateStore::get(key);
    // A session's row holds only what earlier entries were allowed.
    if (value && key.front() != 'c') bytes_read += value->size();
    return value;
  }

  void erase(std::string_view key) override {
    ++rows_erased;
    MemoryStateStore::erase(key);
  }

  /// For a scan of jobs. An index reads ahead, and has no values.
  void scan(std::string_view begin, std::string_view end, Direction direction,
            const Visitor& visit) override {
    MemoryStateStore::scan(begin, end, direction,
                           [&](std::string_view key, std::string_view value) {
                             if (State::is_job_key(key)) bytes_read += value.size();
                             return visit(key, value);
                           });
  }

  std::size_t bytes_read = 0;
  std::size_t rows_erased = 0;
};

/// One shard, with nothing cached between its entries.
class LoneShard : public testing::Test {
 protected:
  std::vector<Reply> run_all(const std::vector<Command>& commands) {
    std::vector<Batch> batches;
    batches.reserve(commands.size());
    for (const Command& command : commands)
      batches.push_back({SessionId{1}, ++batch_, confirmed_, encode(std::vector{command})});
    store.bytes_read = store.rows_erased = 0;
    State state{store, 0, 1};
    runtime::apply(state, {.time = now_,
                           .batches = std::move(batches),
                           .receipts = std::exchange(receipts_, {}),
                           .level = level});
    most_read = std::max(most_read, store.bytes_read);
    most_work = std::max(most_work, state.work);
    std::vector<Reply> replies;
    for (std::size_t i = 0; i < commands.size(); ++i)
      replies.push_back(state.sessions.at(1).unconfirmed.at(i).replies.at(0));
    confirmed_ = batch_;
    state.flush();
    most_erased = std::max(most_erased, store.rows_erased);
    return replies;
  }

  template <class Expected = Reply>
  Expected run(const Command& command) {
    Reply reply = std::move(run_all({command}).front());
    if (const auto* error = std::get_if<Error>(&reply)) ADD_FAILURE() << error->message;
    if constexpr (std::is_same_v<Expected, Reply>) {
      return reply;
    } else {
      return std::get<Expected>(std::move(reply));
    }
  }

  JobRef start(const std::string& body, const JobOptions& options = {}) {
    run(Add{{"mail", body, options}});
    return run<Leased>(Lease{.queues = {"mail"}, .duration = 1min}).grants.at(0).token();
  }

  /// Lets time pass, and then ticks and delivers as a leader would, until all is done.
  void settle(Millis time = {}) {
    now_ = {now_.active + time, now_.elapsed + time, now_.wall + time};
    for (int entries = 0; entries < 1000; ++entries) {
      State state{store, 0, 1};
      if (Deliver deliver = next_delivery(state, 0); !deliver.letters.empty()) {
        const auto count = run<Count>(std::move(deliver));
        receipts_.push_back({0, count.jobs});
      } else if (next_timer(state, now_).value_or(1s) > 0s) {
        return audit(read_all(store));
      }
      run_all({});
    }
    FAIL() << "the shard does not come to rest";
  }

  Reply ask(const Query& query) {
    State state{store, 0, 1};
    store.bytes_read = 0;
    return answer(state, now_, query);
  }

  std::uint64_t count(const std::string& queue, Status status) {
    return std::get<QueueInfo>(ask(ShowQueue{queue})).counts[status];
  }

  CountingStore store;
  FeatureLevel level = newest_level;
  std::size_t most_read = 0;    // By one entry.
  std::uint64_t most_work = 0;  // Likewise.
  std::size_t most_erased = 0;  // Likewise.

 private:
  LogTime now_;
  std::uint64_t batch_ = 0;
  std::uint64_t confirmed_ = 0;
  std::vector<Receipt> receipts_;
};

TEST_F(LoneShard, DeletesAQueueASliceAtATimeAndMeanwhileNeitherTakesNorGivesAJob) {
  std::vector<Command> filling;
  for (std::uint32_t n = 0; n < 2 * limits::slice; ++n) {
    const std::string name = std::to_string(n);
    filling.emplace_back(Add{{"mail", "", {.scheduling = Scheduling{.dedup = name}}}});
    filling.emplace_back(ChangeActor{"mail", name, {.state = "s"}});
  }
  run_all(filling);
  most_erased = 0;
  run<Done>(DropQueue{"mail"});
  const auto replies = run_all({Add{{"mail", "late"}}, Lease{.queues = {"mail"}}});
  EXPECT_EQ(std::get<Error>(replies.at(0)).code, ErrorCode::paused);
  EXPECT_TRUE(std::get<Leased>(replies.at(1)).grants.empty());
  EXPECT_GT(count("mail", Status::ready), limits::slice);

  settle();
  EXPECT_TRUE(std::get<QueueInfo>(ask(ShowQueue{"mail"})).is_gone());
  EXPECT_LE(most_erased, limits::slice);
  EXPECT_FALSE(run<Added>(filling.at(filling.size() - 2)).existed);
}

class LargeRows : public LoneShard, public testing::WithParamInterface<std::size_t> {
 protected:
  /// Enough of them to come to well over what an entry with that share may read.
  [[nodiscard]] std::size_t many(std::size_t share) const { return share / body.size() + 4; }

  /// Two rows, since the budget allows one more as long as anything is left.
  void expect_within(std::size_t share) const { EXPECT_LE(most_read, share + 2 * body.size()); }

  Bulk start_tasks(std::size_t tasks, Bulk::Action action,
                   const decltype(runtime::Step::action)& step) {
    Bulk bulk{action};
    while (bulk.jobs.size() < tasks) {
      bulk.jobs.push_back(start("task"));
      run(runtime::Step{bulk.jobs.back(), "step", step});
    }
    return bulk;
  }

  void expect_dead_letters(std::size_t jobs) {
    EXPECT_EQ(count("dead", Status::ready), jobs);
    EXPECT_TRUE(std::get<JobPage>(ask(PeekQueue{"dead", 1, true})).jobs.at(0).body == body);
    expect_within(chores);
  }

  static constexpr std::size_t chores = limits::budget_bytes;
  static constexpr std::size_t answers = limits::response_bytes;
  const std::string body = std::string(GetParam(), 'x');
};

INSTANTIATE_TEST_SUITE_P(Budget, LargeRows, testing::Values(1'000'000, limits::body_bytes),
                         testing::PrintToStringParamName{});

TEST_P(LargeRows, JobsLapseIntoADeadLetterQueue) {
  run(Configure{"mail", {.attempts = 1, .dead_letter_queue = "dead"}});
  for (std::size_t n = 0; n < many(chores); ++n) start(body);
  settle(1min);
  expect_dead_letters(many(chores));
}

TEST_P(LargeRows, MessagesAreHandedBackIntoADeadLetterQueue) {
  run(MessageCommand{"mail", DeclareQueue{false, {{.attempts = 1, .dead_letter_queue = "dead"}}}});
  Bulk nack{Bulk::Action::nack};
  while (nack.jobs.size() < many(chores)) nack.jobs.push_back(start(body));
  run(nack);
  settle();
  expect_dead_letters(many(chores));
}

TEST_P(LargeRows, MessagesWithLargeAttributesExpireAndAreRemoved) {
  run(MessageCommand{"mail", DeclareQueue{false, {.settings = {.retention = 1min}, .life = 1min}}});
  const Message message{.attributes = {{"name", "String", body.substr(200)}}};
  for (std::size_t n = 0; n < many(chores); ++n) run(Add{{"mail", "", {.message = message}}});
  settle(1min);
  EXPECT_EQ(count("mail", Status::expired), many(chores));
  settle(1min);
  EXPECT_EQ(count("mail", Status::expired), 0);
  expect_within(chores);
}

TEST_P(LargeRows, TasksWithUndosAreCancelled) {
  run(start_tasks(many(chores), Bulk::Action::cancel, Undo{{"undos", body}}));
  settle();
  EXPECT_EQ(count("undos", Status::ready), many(chores));
  expect_within(chores);
}

TEST_P(LargeRows, TheUndosOfTasksEnd) {
  run(start_tasks(many(answers), Bulk::Action::cancel, Undo{{"undos", body}}));
  settle();
  Bulk done{Bulk::Action::acknowledge};
  const Reply undos = ask(ScanJobs{.queue = "undos"});
  for (const JobInfo& undo : std::get<JobPage>(undos).jobs) done.jobs.push_back({undo.id});
  EXPECT_EQ(run<Count>(done).jobs, many(answers));
  settle();
  const Reply tasks = ask(ScanJobs{.queue = "mail"});
  for (const JobInfo& task : std::get<JobPage>(tasks).jobs) EXPECT_EQ(task.waiting_for, "");
  expect_within(answers);
}

TEST_P(LargeRows, TasksWithStepsAreDeleted) {
  run(start_tasks(many(chores), Bulk::Action::remove, SetStep{body}));
  settle();
  EXPECT_TRUE(State(store, 0, 1).tasks.keys(0, 1).empty());
  expect_within(chores);
}

TEST_P(LargeRows, StepsThatAreAskedForAgainAtOnceAreAnsweredOrTurnedAway) {
  std::vector<Command> repeats;
  for (const JobRef& task : start_tasks(many(answers), {}, SetStep{body}).jobs)
    repeats.emplace_back(runtime::Step{task, "step", SetStep{}});
  const std::vector<Reply> replies = run_all(repeats);
  EXPECT_TRUE(std::get<StepValue>(replies.front()).bytes == body);
  EXPECT_EQ(std::get<Error>(replies.back()).code, ErrorCode::unavailable);
  EXPECT_TRUE(run<StepValue>(repeats.back()).bytes == body);
  expect_within(answers);
}

TEST_P(LargeRows, TheLargestExchangeCanBeRepeated) {
  Exchange exchange{start("task"), 1};
  while ((exchange.values.size() + 1) * body.size() <= limits::exchange_bytes)
    exchange.values.push_back({std::to_string(exchange.values.size()), body});
  run(exchange);
  EXPECT_EQ(run<Exchanged>(exchange).entries.size(), exchange.values.size());
}

TEST_P(LargeRows, TheItemsOfAMapStartAsOthersExpire) {
  const JobRef task = start("task");
  const auto parallel = static_cast<std::uint32_t>(many(chores));
  MapItems map{.job = {"items", "", {.ttl = 1s}}, .items = {{}}, .parallel = parallel};
  for (; map.first < 2 * parallel; ++map.first) {
    if (map.first == parallel) map.items = {{body}};
    run(runtime::Step{task, "map", map});
  }
  settle(1s);
  EXPECT_EQ(count("items", Status::ready), parallel);
  expect_within(chores);
}

TEST_P(LargeRows, TasksAreLeasedWithTheirRecords) {
  const std::size_t tasks = many(answers);
  run(start_tasks(tasks, Bulk::Action::enqueue, SetStep{body}));
  const Leased leased =
      run<Leased>(Lease{.queues = {"mail"}, .count = 1000, .with_record = WithRecord{}});
  EXPECT_FALSE(leased.grants.at(0).resumption->record.entries.at(0).value);
  expect_within(answers);
}

TEST_P(LargeRows, AHistoryShowsTheLatestStepsThatItCanRead) {
  const JobRef task = start("task");
  for (std::size_t n = 0; n < many(answers); ++n)
    run(runtime::Step{task, std::to_string(n), SetStep{body}});
  const std::vector<Event> events = std::get<Timeline>(ask(ShowHistory{task.id})).events;
  EXPECT_LE(store.bytes_read, answers + 2 * body.size());
  EXPECT_EQ(events.at(1).kind, Event::Kind::omitted);
  EXPECT_EQ(events.back().name, std::to_string(many(answers) - 1));
}

TEST_P(LargeRows, ManyWorkersLeaseAtOnce) {
  for (std::size_t n = 0; n < many(answers); ++n) run(Add{{"mail", body}});
  run_all(std::vector<Command>(many(answers), Lease{{"mail"}}));
  EXPECT_GT(count("mail", Status::running), 0);
  expect_within(answers);
}

TEST_P(LargeRows, AWorkerLeasesMessagesWithoutTheirAttributes) {
  run(MessageCommand{"mail", DeclareQueue{}});
  const Message message{.attributes = {{"name", "String", body.substr(200)}}};
  for (std::size_t n = 0; n < many(answers); ++n) run(Add{{"mail", "", {.message = message}}});
  EXPECT_FALSE(run<Leased>(Lease{{"mail"}, 1000}).grants.empty());
  expect_within(answers);
}

TEST_P(LargeRows, ARecordGoesToManySubscriptions) {
  for (std::size_t n = 0; n < many(chores); ++n)
    run(TopicCommand{Subscribe{"topic", std::to_string(n)}});
  run(TopicCommand{AddRecord{.topic = "topic", .body = body, .partitions = 1}});
  settle();
  EXPECT_EQ(std::get<Totals>(ask(CountAll{})).counts[Status::ready], many(chores));
  EXPECT_LE(most_work, chores + 2 * body.size());
}

using ManyRows = LoneShard;

TEST_F(ManyRows, DelayedJobsWithAsManyNeedsMakeNoMoreKindsThanTheLimit) {
  constexpr std::uint64_t jobs = 2 * limits::kinds_of_needs;
  std::vector<Command> adds;
  for (std::uint64_t n = 1; n <= jobs; ++n)
    adds.emplace_back(
        Add{{"mail", "", {.delay = 1s, .scheduling = Scheduling{.needs = {{"ram", n}}}}}});
  run_all(adds);
  settle(1s);
  EXPECT_EQ(count("mail", Status::ready), jobs);
  EXPECT_EQ(State(store, 0, 1).find_queue("mail")->kinds.size(), limits::kinds_of_needs);
  const Lease all{.queues = {"mail"}, .count = jobs, .offers = Offers{{{"ram", jobs * jobs}}}};
  const std::size_t granted = run<Leased>(all).grants.size();
  EXPECT_GT(granted, 0);
  EXPECT_LT(granted, limits::kinds_of_needs / 10) << "each costs as much as there are kinds";
}

TEST_F(ManyRows, ALargeMapIsCancelledAndForgottenInSlices) {
  constexpr std::uint32_t parallel = 3 * limits::slice;
  const JobRef task = start("task");
  run(runtime::Step{
      task, "map",
      MapItems{
          .job = {"items"}, .items = {limits::exchange_items, {"item"}}, .parallel = parallel}});
  EXPECT_EQ(count("items", Status::ready), parallel);
  run(Bulk{Bulk::Action::cancel, {task}});
  EXPECT_LT(count("items", Status::cancelled), parallel);
  settle();
  EXPECT_EQ(count("items", Status::cancelled), parallel);
  EXPECT_EQ(count("items", Status::ready), 0);
  most_erased = 0;
  run(Bulk{Bulk::Action::remove, {{task.id}}});
  settle();
  EXPECT_TRUE(State(store, 0, 1).tasks.keys(0, 1).empty());
  EXPECT_LE(most_erased, 3 * limits::slice);
}

TEST_F(ManyRows, ALongLogDropsOnlyWhatItMustAndIsForgottenInSlices) {
  const JobRef task = start("task");
  const std::string line(400 - limits::stream_item_overhead, 'x');
  for (int batch = 0; batch < 12; ++batch) run(WriteStream{task, "log", {limits::slice, line}});
  const auto first = std::get<StreamItems>(ask(ReadStream{task.id, "log", 0, 1}));
  EXPECT_EQ(first.next - 1, 12 * limits::slice - limits::log_bytes / 400);
  EXPECT_LE(most_read, 400 * limits::slice);
  run(Bulk{Bulk::Action::remove, {{task.id}}});
  settle();
  EXPECT_TRUE(State(store, 0, 1).tasks.keys(0, 1).empty());
  EXPECT_LE(most_erased, 3 * limits::slice);
}

TEST_F(ManyRows, ADeepTreeIsUndoneFromItsLeafInSlices) {
  constexpr std::uint32_t depth = 3 * limits::slice / 2;
  const JobRef root = start("root");
  run(runtime::Step{root, "root", Undo{{"undos", "of the root"}}});
  JobRef parent = root;
  for (std::uint32_t level = 0; level < depth; ++level) {
    const Command spawn = runtime::Step{parent, "child", Spawn{{"mail"}}};
    parent = std::get<Leased>(run_all({spawn, Lease{{"mail"}}}).back()).grants.at(0).token();
  }
  run(runtime::Step{parent, "leaf", Undo{{"undos", "of the leaf"}}});
  run(Bulk{Bulk::Action::cancel, {root}});
  EXPECT_LT(count("mail", Status::cancelled), depth);
  for (const char* expected : {"of the leaf", "of the root"}) {
    settle();
    const Leased undos = run<Leased>(Lease{{"undos"}, 2});
    ASSERT_EQ(undos.grants.size(), 1);
    EXPECT_EQ(undos.grants.front().body, expected);
    run(Finish{undos.grants.front().token()});
  }
  EXPECT_EQ(count("mail", Status::cancelled), depth + 1);
}

TEST_F(ManyRows, AScanReadsOnlyTheJobsThatItAsksFor) {
  level = 2;
  const auto keyed = [](const std::string& key) {
    return JobOptions{.scheduling = Scheduling{.key = key}};
  };
  run_all(std::vector<Command>(2 * limits::slice, Add{{"mail", "other"}}));
  run(Add{{"mail", "old", keyed("k")}});
  run(Add{{"few", "lone"}});
  level = newest_level;
  run(Add{{"mail", "new", keyed("k")}});
  settle();
  const auto expect_found = [&](const ScanJobs& scan, std::size_t jobs) {
    const auto page = std::get<JobPage>(ask(scan));
    EXPECT_EQ(page.jobs.size(), jobs);
    EXPECT_EQ(page.cursor, 0);
    EXPECT_LT(store.bytes_read, 1000);
  };
  expect_found({.filter = {.key = "k"}}, 2);
  expect_found({.queue = "mail", .filter = {.key = "k"}}, 2);
  expect_found({.queue = "few", .in_order = true}, 1);
  expect_found({.queue = "few", .statuses = {Status::ready}, .in_order = true}, 1);
}

}  // namespace
}  // namespace muster::runtime::test
