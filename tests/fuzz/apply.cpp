// The state machine, under any commands that decode, on any shard: also those that only routers and
// shards send, and those that no router would send there.
//
// Each shard has two replicas. One keeps its cache, and the other is reopened from its store after
// each entry, and audited. They must give the same replies, and end with the same bytes.

#include <array>
#include <deque>

#include "runtime/replication/replica/cron_planner.hpp"
#include "runtime/shard/machine.hpp"
#include "runtime/shard/outbox.hpp"
#include "runtime/shard/timers.hpp"
#include "runtime/storage/memory.hpp"
#include "tests/fuzz/binder.hpp"
#include "tests/fuzz/script.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/runtime/audit/auditor.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

constexpr ShardId shard_count = 2;

class Twins {
 public:
  explicit Twins(ShardId shard) : cached_(cached_store_, shard, shard_count) {}

  State& state() { return cached_; }
  [[nodiscard]] const test::Pairs& pairs() const { return pairs_; }

  std::vector<Reply> run(Entry entry, const std::vector<Command>& commands) {
    if (!commands.empty()) {
      entry.batches.push_back({SessionId{1}, batches_ + 1, batches_, encode(commands)});
      ++batches_;
    }
    entry.plans = plan_schedules(cached_, entry.time, entry.low_on_space);
    State reopened{reopened_store_, cached_.shard, shard_count};
    const std::size_t effects = runtime::apply(reopened, entry).size();
    require(runtime::apply(cached_, entry).size() == effects, "replicas have the same effects");
    std::vector<Reply> replies;
    if (!commands.empty()) {
      replies = replies_in(cached_);
      require(replies.size() == commands.size(), "each command has a reply");
      require(encode(replies) == encode(replies_in(reopened)), "replicas reply the same");
    }
    reopened.flush();
    pairs_ = test::read_all(reopened_store_);
    test::audit(pairs_);
    return replies;
  }

  void compare() {
    cached_.flush();
    require(pairs_.empty() || test::read_all(cached_store_) == pairs_, "replicas store the same");
  }

 private:
  static const std::vector<Reply>& replies_in(State& state) {
    return state.sessions.at(1).unconfirmed.back().replies;
  }

  MemoryStateStore cached_store_;
  MemoryStateStore reopened_store_;
  State cached_;
  test::Pairs pairs_;
  std::uint64_t batches_ = 0;
};

class Machines {
 public:
  Machines() {
    for (ShardId shard = 0; shard < shard_count; ++shard) shards_.emplace_back(shard);
  }

  void play(const Move& move) {
    switch (move.kind) {
      case Move::Kind::command: return command(move);
      case Move::Kind::wait: {
        const Millis time{move.amount};
        now_ = {now_.active + time, now_.elapsed + time, now_.wall + time};
        return static_cast<void>(tick());
      }
      case Move::Kind::post: return static_cast<void>(post());
      case Move::Kind::other: return upset(move.amount);
      case Move::Kind::message: return;
    }
  }

  /// Auditing a large state after each entry takes too long.
  [[nodiscard]] bool large() const {
    return std::ranges::any_of(shards_,
                               [](const Twins& each) { return each.pairs().size() > 999; });
  }

  void conclude() {
    for (int round = 0; !large() && (tick() || post()); ++round)
      require(round < 100, "timers and letters come to rest while no time passes");
    for (Twins& shard : shards_) shard.compare();
  }

 private:
  Entry stamp() {
    return {.time = now_, .seed = ++seed_, .low_on_space = low_on_space_, .level = newest_level};
  }

  /// The low bit of its amount sends it to the wrong shard, and the next keeps it for a later
  /// entry.
  void command(const Move& move) {
    auto command = decode<Command>(move.bytes);
    if (!command) return;
    const ShardId shard = (bind_jobs(*command, known(), shard_count) + move.amount) % shard_count;
    auto* deliver = std::get_if<Deliver>(&*command);
    if (deliver != nullptr && deliver->from < shard_count)
      deliver->first += shards_[shard].state().header.letters[deliver->from].received;
    held_[shard].push_back(std::move(*command));
    if ((move.amount & 2) == 0) shards_[shard].run(stamp(), std::exchange(held_[shard], {}));
  }

  void upset(std::uint32_t choice) {
    constexpr std::chrono::hours step{1};
    if (choice % 4 == 0) low_on_space_ = !low_on_space_;
    if (choice % 4 == 1) now_.wall += (choice & 4) != 0 ? step : -step;
    if (choice % 4 == 2) now_ = {now_.active, now_.elapsed + step, now_.wall + step};  // An outage.
    if (choice % 4 == 3) shards_[choice / 4 % shard_count].compare();
  }

  /// Returns whether a timer was due, as `post` does whether a letter was waiting.
  bool tick() {
    bool any = false;
    for (Twins& shard : shards_) {
      if (next_timer(shard.state(), now_).value_or(Micros{1}) > Micros{0}) continue;
      shard.run(stamp(), {});
      any = true;
    }
    return any;
  }

  bool post() {
    bool any = false;
    for (Twins& from : shards_) {
      for (ShardId to = 0; to < shard_count; ++to) {
        const Deliver deliver = next_delivery(from.state(), to);
        if (deliver.letters.empty()) continue;
        const Reply reply = shards_[to].run(stamp(), {deliver}).front();
        if (const auto* refusal = std::get_if<Error>(&reply))
          require(false, "a shard's own letters are not refused: " + refusal->message);
        Entry entry = stamp();
        entry.receipts.push_back({to, std::get<Count>(reply).jobs});
        from.run(std::move(entry), {});
        any = true;
      }
    }
    return any;
  }

  [[nodiscard]] Known known() const {
    Known known;
    for (const Twins& shard : shards_) {
      for (const auto& [key, job] : test::Auditor{shard.pairs()}.rows<Job>('j')) {
        known.ids.push_back(job.id);
        if (job.status == Status::running) known.tokens.push_back({job.id, job.lease.fence});
      }
    }
    return known;
  }

  std::deque<Twins> shards_;
  std::array<std::vector<Command>, shard_count> held_;
  LogTime now_{.wall = first_day};
  std::uint64_t seed_ = 0;
  bool low_on_space_ = false;
};

}  // namespace

void fuzz_apply(std::string_view input) {
  Machines machines;
  for (const Move& move : decode<Script>(input).value_or(Script{})) {
    if (!machines.large()) machines.play(move);
  }
  machines.conclude();
}

}  // namespace muster::fuzz
