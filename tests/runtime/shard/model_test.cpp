// Compares the state machine with a simple model, under random commands, time and flushes.

#include "tests/runtime/shard/model.hpp"

#include <gtest/gtest.h>

#include <set>

#include "runtime/model/random.hpp"
#include "runtime/shard/machine.hpp"
#include "runtime/shard/queries.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/property.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;
using ModelCommand =
    std::variant<Add, Lease, Heartbeat, Finish, Fail, Release, Bulk, Configure, SetPause>;

/// Makes the choices of one step. Times are whole seconds, which a sweep's interval cannot blur.
class Chooser {
 public:
  Chooser(const Dice& dice, const Model& model)
      : model_(model), random_(seed_of(dice)), kind_(dice[0]) {}

  ModelCommand command() {
    switch (kind_ % 16) {
      case 0:
      case 1:
      case 2:
      case 3: return Add{new_job(), maybe<std::uint64_t>(8, 3)};
      case 4:
      case 5:
      case 6: return Lease{{queue(), queue()}, 1 + below(3), maybe_seconds(2), below(4) > 0};
      case 7: return Heartbeat{job(below(3) > 0), maybe_seconds(2)};
      case 8:
        return Finish{job(true), payload("result"),
                      below(2) == 0 ? std::vector{new_job()} : std::vector<NewJob>{}};
      case 9: return Fail{job(true), "failed", maybe_seconds(2), below(4) == 0};
      case 10: return Release{job(true), 1s * below(2), below(2) == 0};
      case 11:
      case 12:
      case 13:
        return Bulk{static_cast<Bulk::Action>(below(6)), {job(below(4) == 0), job(below(8) == 0)}};
      case 14: return Configure{queue(), settings()};
      default: return SetPause{queue(), {below(3) == 0, below(4) == 0}};
    }
  }

  std::uint32_t below(std::size_t bound) {
    return static_cast<std::uint32_t>(random_.below(bound));
  }

 private:
  template <class Number>
  std::optional<Number> maybe(std::size_t odds, std::size_t most) {
    return below(odds) == 0 ? std::optional<Number>{1 + below(most)} : std::nullopt;
  }
  std::optional<Millis> maybe_seconds(std::size_t odds, std::size_t most = 6) {
    return below(odds) == 0 ? std::optional<Millis>{1s * (1 + below(most))} : std::nullopt;
  }
  std::string queue() { return below(3) == 0 ? "sms" : "mail"; }
  /// Some are large enough for a row of their own.
  std::string payload(const std::string& start) {
    return start + std::string(below(8) == 0 ? 1100 : 0, '.');
  }

  NewJob new_job() {
    JobOptions options{.lease = maybe_seconds(2),
                       .ttl = maybe_seconds(3, 16),
                       .max_run = maybe_seconds(4),
                       .attempts = maybe<std::uint32_t>(2, 3),
                       .backoff_max = 1s};
    if (below(8) == 0) options.lease = 0s;
    if (below(4) == 0) options.delay = 1s * below(3);
    if (options.ttl) *options.ttl += options.delay;
    return {queue(), payload("job" + std::to_string(model_.jobs.size())), options};
  }

  QueueSettings settings() {
    return {.lease = maybe_seconds(3),
            .attempts = maybe<std::uint32_t>(3, 3),
            .max_run = maybe_seconds(6),
            .max_length = maybe<std::uint64_t>(8, 9),
            .retention = maybe_seconds(2, 20)};
  }

  /// Mostly a running job with its own token, since little else would ever be accepted.
  JobRef job(bool token) {
    const auto& jobs = model_.jobs;
    std::size_t place = below(jobs.size() + 1);
    for (int tries = token ? below(3) * 6 : below(2); tries > 0; --tries) {
      if (place == jobs.size() || jobs[place].status != Status::running)
        place = below(jobs.size() + 1);
    }
    JobRef ref{{.number = place}};
    if (token)
      ref.fence = Fence{place < jobs.size() && below(8) > 0 ? jobs[place].fence : below(9)};
    return ref;
  }

  const Model& model_;
  Random random_;
  std::uint8_t kind_;
};

std::string word(const Reply& reply) {
  if (const auto* error = std::get_if<Error>(&reply)) return std::string{name(error->code)};
  if (const auto* count = std::get_if<Count>(&reply)) return std::to_string(count->jobs);
  if (const auto* status = std::get_if<Status>(&reply)) return std::string{name(*status)};
  if (const auto* renewed = std::get_if<Renewed>(&reply))
    return std::to_string(renewed->left.count());
  const auto* leased = std::get_if<Leased>(&reply);
  if (leased == nullptr) return "ok";
  std::string grants;
  for (const Grant& grant : leased->grants)
    grants += grant.body + ':' + std::to_string(static_cast<std::uint64_t>(grant.fence)) + ' ';
  return grants;
}

struct Copy {
  MemoryStateStore store;
  std::optional<State> state{std::in_place, store, ShardId{0}, ShardId{1}};

  Pairs flushed() {
    state->flush();
    return read_all(store);
  }
};

/// The model, and three replicas: one is flushed after each entry, one at random, and one never.
class Trial {
 public:
  /// Each kind of command with each kind of answer that it has had.
  std::set<std::pair<std::size_t, std::string>> answers;

  Trial() { submit(Bulk{}); }  // Opens the session, which a refused command would do too.

  void step(const Dice& dice) {
    Chooser choose{dice, model_};
    pass_time(1s * (dice[1] % 3 == 0 ? 0 : dice[1] % 3 - 1),
              1s * (dice[2] < 240 ? 0 : dice[2] - 235));
    const Pairs before = eager_.flushed();
    const ModelCommand command = choose.command();
    const std::string expected = std::visit(model_, command);
    const Reply reply = submit(std::visit([&](auto each) { return with_real_ids(each); }, command));
    require(word(reply) == expected, "command " + std::to_string(command.index()) + " got '" +
                                         word(reply) + "', not '" + expected + "'");

    const Pairs after = eager_.flushed();
    audit(after);
    const bool refused = std::holds_alternative<Error>(reply);
    require(!refused || without_sessions(before) == without_sessions(after),
            "a refused command has changed something");
    answers.emplace(command.index(), refused ? expected : "accepted");
    learn_ids();
    compare_jobs();
    if (dice[3] % 4 == 1) fitful_.state->flush();
    if (dice[3] % 8 == 1) fitful_.state.emplace(fitful_.store, ShardId{0}, ShardId{1});
  }

  void conclude() {
    require(eager_.flushed() == fitful_.flushed() && eager_.flushed() == lazy_.flushed(),
            "the stored bytes depend on the flushes");
    Bulk all{Bulk::Action::remove};
    for (const JobId& id : ids_) all.jobs.push_back({id});
    submit(all);
    for (const char* queue : {"mail", "sms"}) submit(SetPause{queue});
    pass_time(25h, 0s);
    const Pairs left = fitful_.flushed();
    audit(left);
    for (const auto& [key, value] : without_sessions(left)) {
      const bool configured =
          key[0] == 'q' && decode_stored<Queue>(value).settings != QueueSettings{};
      require(key[0] == 'h' || key[0] == 'n' || key[0] == 'w' || configured,
              "a key is left in table " + key.substr(0, 1));
    }
  }

 private:
  static Pairs without_sessions(Pairs pairs) {
    std::erase_if(pairs,
                  [](const auto& pair) { return pair.first[0] == 'c' || pair.first[0] == 'u'; });
    return pairs;
  }

  [[nodiscard]] LogTime now() const {
    return {ActiveTime{model_.active}, ElapsedTime{model_.elapsed}, WallTime{}};
  }

  void apply_everywhere(std::vector<Batch> batches) {
    const Entry entry{
        .time = now(), .seed = batch_, .batches = std::move(batches), .level = newest_level};
    for (Copy* copy : {&eager_, &fitful_, &lazy_}) runtime::apply(*copy->state, entry);
  }

  void pass_time(Millis led, Millis outage) {
    model_.active += led;
    model_.elapsed += led + outage;
    model_.tick();
    apply_everywhere({});
  }

  Reply submit(const Command& command) {
    ++batch_;
    apply_everywhere({{SessionId{1}, batch_, batch_ - 1, encode(std::vector{command})}});
    return fitful_.state->sessions.at(1).unconfirmed.back().replies.at(0);
  }

  template <class Each>
  Command with_real_ids(Each& command) {
    const auto replace = [&](JobRef& ref) {
      ref.id = ref.id.number < ids_.size() ? ids_[ref.id.number] : JobId{};
    };
    if constexpr (requires { command.jobs; }) std::ranges::for_each(command.jobs, replace);
    if constexpr (requires { command.job.fence; }) replace(command.job);
    return command;
  }

  void learn_ids() {
    const ScanJobs scan{.cursor = ids_.empty() ? 0 : ids_.back().number + 1};
    const auto page = std::get<JobPage>(answer(*eager_.state, now(), scan));
    for (const JobInfo& job : page.jobs) ids_.push_back(job.id);
    require(ids_.size() == model_.jobs.size(), "the number of jobs differs");
  }

  void compare_jobs() {
    for (std::size_t i = 0; i < ids_.size(); ++i) {
      const Model::Job& job = model_.jobs[i];
      const Reply shown = answer(*lazy_.state, now(), ShowJob{ids_[i]});
      const auto* info = std::get_if<JobInfo>(&shown);
      const std::string which = "job " + std::to_string(i);
      require((info == nullptr) == job.removed, which + " is kept for the wrong time");
      if (info == nullptr) continue;
      require(info->status == job.status, which + " is " + std::string{name(info->status)} +
                                              ", not " + std::string{name(job.status)});
      require(info->attempt == job.attempt && info->body == job.asked.body &&
                  info->result == job.result,
              which + " differs");
    }
  }

  Model model_;
  Copy eager_;
  Copy fitful_;
  Copy lazy_;
  std::vector<JobId> ids_;
  std::uint64_t batch_ = 0;
};

TEST(StateMachine, AgreesWithTheModel) {
  std::set<std::pair<std::size_t, std::string>> answers;
  ASSERT_EQ(falsify(200, 150,
                    [&](const std::vector<Dice>& steps) {
                      Trial trial;
                      for (const Dice& dice : steps) trial.step(dice);
                      trial.conclude();
                      answers.merge(trial.answers);
                    }),
            "");
  // Nine commands accepted; MAXLEN and PAUSED; TOOLATE; NOJOB for four, and STALE for five.
  EXPECT_EQ(answers.size(), 21) << "the random commands no longer meet every answer";
}

}  // namespace
}  // namespace muster::runtime::test
