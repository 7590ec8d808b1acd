// Pairs of features break where each works alone, so this uses all of them in random combinations,
// on four shards. Each trial is a scenario, which a failure prints.

#include <gtest/gtest.h>

#include <set>

#include "runtime/model/random.hpp"
#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"
#include "tests/runtime/property.hpp"

namespace muster::runtime::test {
namespace {

using namespace std::chrono_literals;

/// Writes one step of a scenario.
class Author {
 public:
  Author(const Dice& dice, const std::vector<JobInfo>& jobs, std::size_t line)
      : random_(seed_of(dice)), jobs_(jobs), fresh_("j" + std::to_string(line)), kind_(dice[0]) {}

  /// One in three of the steps is about declared queues.
  std::string step_with_messages() {
    if (jobs_.empty() || below(3) > 0) return step();
    const std::string kind = one_of({"", " fifo=yes by-content=yes"});
    switch (below(10)) {
      case 0:
      case 1: return "declare " + queue() + kind + " attempts=1 life=1m dead-letter-queue=bills";
      case 2:
      case 3: return "send " + queue() + ' ' + fresh_ + one_of({" group=k", " group=t dedup=x"});
      case 4: return "receive " + queue() + " count=3 lease=2s" + sometimes({" name=r"});
      case 5: return "settle " + queue() + ' ' + job(false) + ":last";
      case 6: return "hide " + queue() + ' ' + job(false) + ":last" + one_of({"", " for=1s"});
      case 7: return "receive-again " + queue() + " r";
      case 8: return one_of({"move mail to=sms rate=2", "move sms to=mail", "move sms"});
      default: return one_of({"purge ", "undeclare "}) + queue();
    }
  }

  /// Two in five of the steps are about exchanges, maps and streams.
  std::string step_with_journal() {
    const std::string token = job(true);
    if (token.empty() || below(5) > 1) return step();
    const std::string undoable = one_of({"", " undoable=yes"});
    switch (below(10)) {
      case 0:
      case 1:
      case 2:
        return "steps " + token + one_of({"", "", " set:a:1", " failed:b:2:1s"}) + wait() + wait() +
               one_of({"", " suspend=yes", " suspend=yes keeper=7"}) + sometimes({" again=yes"});
      case 3:
      case 4:
        return "map " + token + ' ' + fresh_ + "- " + queue() + " items=3 parallel=2" + undoable +
               sometimes({" fail-fast=yes"});
      case 5: return "spawn " + token + ' ' + fresh_ + ' ' + queue() + undoable;
      case 6: return "undo " + token + ' ' + fresh_ + ' ' + queue();
      case 7: return "write " + token + one_of({" log", " out"}) + " item";
      case 8: return "signal " + job(false) + " go " + fresh_ + sometimes({" dedup=x", " dedup=y"});
      default:
        return one_of({"fetch mail sms keeper=7", "add " + queue() + ' ' + fresh_ + " name=n",
                       "wake " + job(false) + ":last"});
    }
  }

  /// Half of the steps are about actors.
  std::string step_with_actors() {
    if (!jobs_.empty() && below(2) == 0) return step_with_journal();
    const std::string token = job(true);
    const std::string actor = " actor=" + key();
    switch (below(token.empty() ? 5 : 11)) {
      case 0:
      case 1:
        return "add " + queue() + ' ' + fresh_ + options(false) + actor + sometimes({" dedup=x"});
      case 2:
        return fetch() + one_of({" run=1", " run=4"}) + one_of({"", " keeper=7", " keeper=8"});
      case 3:
        return "change " + queue() + ' ' + key() + change() +
               sometimes({" untimer-all=yes", " if-new=yes"});
      case 4: return "host " + queue() + one_of({" 7", " 8"}) + sometimes({" leave=yes"});
      case 5:
      case 6: return "finish " + token + change() + " next=" + job(false);
      case 7: return "finish " + token + ' ' + queue() + ' ' + fresh_ + actor + change();
      case 8: return "spawn " + token + ' ' + fresh_ + ' ' + queue() + actor;
      case 9: return "undo " + token + ' ' + fresh_ + ' ' + queue() + actor;
      default: return "map " + token + ' ' + fresh_ + "- " + queue() + " items=2" + actor;
    }
  }

  /// One in six of the steps is an operator's.
  std::string step_with_operator() {
    if (jobs_.empty() || below(6) > 0)
      return below(4) == 0 ? step_with_messages() : step_with_actors();
    switch (below(4)) {
      case 0: return "drop " + queue();
      case 1: return "correct " + job(false) + " body=" + fresh_;
      default:
        return "limit " + queue() + one_of({" t", " u"}) +
               one_of({"", " concurrency=1", " rate=1/2s", " concurrency=0 rate=0"});
    }
  }

  std::string step() {
    // Most steps need a running job, and would otherwise only be refused.
    const std::string token = job(true);
    const std::size_t kind = kind_ % 32;
    if (jobs_.empty() || kind < 5) return "add " + queue() + ' ' + fresh_ + options(true);
    if (kind < 10 || (kind < 23 && token.empty())) return fetch();
    switch (kind) {
      case 10: return "finish " + token;
      case 11: return "finish " + token + ' ' + queue() + ' ' + fresh_ + options(true);
      case 12:
        return "fail " + token + one_of({" fatal=yes", " fatal=yes", " delay=1s", " park=yes"});
      case 13: return one_of({"release ", "nack "}) + token;
      case 14: return one_of({"set ", "checkpoint "}) + token + ' ' + name() + " value";
      case 15: return "sleep " + token + ' ' + name() + " for=2s";
      case 16: return "expect " + token + ' ' + name() + " for=go" + one_of({"", " within=2s"});
      case 17:
      case 18:
      case 19:
        return "spawn " + token + ' ' + fresh_ + ' ' + queue() + options(false) +
               one_of({"", " fail-fast=yes"});
      case 20: return "join " + token + ' ' + fresh_ + one_of({"", " any=yes"});
      case 21: return "undo " + token + ' ' + one_of({name(), fresh_}) + ' ' + queue();
      case 22: return "fail-step " + token + ' ' + name() + " attempts=2 backoff=1s";
      case 23: return "signal " + job(false) + " go " + std::string(below(2) * 1100, '.');
      case 24: return one_of({"cancel ", "delete ", "ack "}) + job(false);
      case 25: return one_of({"dequeue ", "heartbeat ", "enqueue "}) + job(false);
      case 26: return "redrive-queue " + queue();
      case 27:
        return one_of(
            {"redrive " + job(false), "rewind " + job(false) + ' ' + one_of({name(), job(false)})});
      case 28:
      case 29: return "config " + queue() + setting();
      case 30: return one_of({"advance 300ms", "advance 1s", "advance 3s"});
      default: return one_of({"post held", "post prompt", "post twice", "crash", "new-router"});
    }
  }

 private:
  std::size_t below(std::size_t bound) { return random_.below(bound); }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }
  std::string sometimes(const std::vector<std::string>& choices) {
    return below(3) == 0 ? one_of(choices) : "";
  }
  std::string queue() { return one_of({"mail", "mail", "sms"}); }
  std::string name() { return one_of({"a", "b", "c", "d"}); }

  std::string key() { return one_of({"k", "l", "m"}); }

  std::string change() {
    return one_of({"", " state=s", " state=s padding=1100", " forget=yes"}) +
           sometimes({" untimer=a", " untimer=a,b"}) +
           one_of({"", " timer=a:0s:" + fresh_ + 'a', " timer=b:1s:" + fresh_ + 'b'});
  }

  std::string wait() {
    return one_of({" sleep:c:1s", " await:go", " first:d:go,child,2s", " first:e:go,child",
                   " any:" + fresh_, " join:" + fresh_, " retry:b"});
  }

  std::string job(bool running) {
    std::vector<std::string> names;
    for (const JobInfo& job : jobs_) {
      if (!running || job.status == Status::running)
        names.push_back(job.body + (running ? ":last" : ""));
    }
    return names.empty() ? "" : one_of(names);
  }

  std::string options(bool with_claim) {
    std::string text;
    text += sometimes({" key=k", " key=l"});
    text += sometimes({" tenant=t", " tenant=u"});
    text += sometimes({" priority=1", " priority=-1"});
    text += sometimes({" needs=gpu=1", " needs=gpu=2", " needs=gpu=1,ram=1"});
    text += sometimes({" delay=1s", " ttl=4s", " attempts=1", " at=2s"});
    if (with_claim) text += sometimes({" unique=x", " dedup=x", " debounce=x"});
    return text;
  }

  std::string fetch() {
    std::string text = one_of({"fetch mail", "fetch sms mail", "fetch * match=yes"});
    text += one_of({"", " count=3"});
    text += sometimes({" lease=2s"});
    return text + one_of({"", " offers=gpu=2,ram=1", " offers=gpu=1 capacity=gpu=2"});
  }

  std::string setting() {
    return one_of({" concurrency=2", " concurrency=0", " rate=3/2s", " rate=0",
                   " tenant-concurrency=1", " tenant-concurrency=0", " tenant-rate=2/3s",
                   " tenant-rate=0", " priority-aging=1s", " dedup-window=2s", " retention=1s",
                   " dead-letter-queue=bills"});
  }

  Random random_;
  const std::vector<JobInfo>& jobs_;
  std::string fresh_;
  std::uint8_t kind_;
};

using Writer = std::string (Author::*)();

class MixedTrial {
 public:
  /// Each verb with each error that it has met, and each thing that a job has waited for.
  std::set<std::string> seen;
  std::string script;

  void step(const Dice& dice, Writer write) {
    Author author{dice, jobs_, ++lines_};
    const std::string line = (author.*write)();
    const std::vector<JobInfo> before = jobs_;
    if (line.starts_with("post")) post_held_ = line == "post held";
    has_maps_ |= line.starts_with("map");
    may_reserve_ |= line.find("suspend=yes keeper") != line.npos || line.starts_with("host");
    const std::string answer = run(line);
    look();
    if (answer.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ") == answer.npos) seen.insert(answer);
    check_starts(before, Step{line});
    check_jobs();
    if (line.starts_with("drop") && answer == "1") seen.insert("a deletion");
    if (line.starts_with("fetch * match=yes") && line.ends_with("ram=1") && answer == "none" &&
        !may_reserve_) {
      for (const JobInfo& job : jobs_)
        require(!job.waiting_for.starts_with("a worker"), job.body + " was kept from a worker");
    }
  }

  /// Whatever is left can be worked off, and then nothing remains.
  void conclude() {
    run("post prompt");
    run("advance 1s");  // For the timers of actors.
    for (int round = 0; look(), std::ranges::any_of(jobs_, is_open); ++round) {
      require(round < 60, "the jobs cannot be worked off");
      for (const JobInfo& job : jobs_) {
        if (job.parked) run("redrive " + job.body);
        if (job.waiting_for.find("signal") != std::string::npos) rig().ask(Signal{job.id, "go"});
      }
      const Fetch all{
          {.queues = {"*"}, .count = 99, .offers = Offers{{{"gpu", 99}, {"ram", 99}}}}, 0ms, true};
      const Reply leased = rig().ask(all);
      for (const Grant& grant : std::get<Leased>(leased).grants) rig().ask(Finish{grant.token()});
      run("advance " + std::string{round < 30 ? "3s" : "1m"});
    }
    Bulk all{Bulk::Action::remove};
    for (const JobInfo& job : jobs_) all.jobs.push_back({job.id});
    rig().ask(all);
    for (const std::string queue : {"mail", "sms"}) {
      for (const char* tenant : {" t", " u"}) run("limit " + queue + tenant);
      const Reply page = rig().ask(ScanActors{queue});
      for (const ActorInfo& actor : std::get<ActorPage>(page).actors)
        require(run("change " + actor.queue + ' ' + actor.key + " forget=yes") == "1",
                "actor " + actor.key + " is not on the shard of its key");
    }
    run("advance 25h");
    look();
    for (ShardId shard = 0; shard < rig().shards(); ++shard) {
      for (const auto& [key, value] : read_all(rig().store(shard)))
        require(std::string_view{"hcuqnw"}.find(key[0]) != key.npos,
                "a key is left in table " + key.substr(0, 1));
    }
  }

 private:
  static bool is_open(const JobInfo& job) { return !is_finished(job.status); }
  Rig& rig() { return interpreter_.rig(); }

  std::string run(const std::string& line) {
    script += line.substr(0, 100);
    std::string answer = interpreter_.run(line);
    script += " -> " + answer.substr(0, 100) + '\n';
    return answer;
  }

  void look() {
    jobs_ = interpreter_.scan({.with_payloads = true});
    rig().flush();
    for (ShardId shard = 0; shard < rig().shards(); ++shard) audit(read_all(rig().store(shard)));
  }

  /// No attempt has started against a limit, or beyond what was offered.
  void check_starts(const std::vector<JobInfo>& before, Step step) {
    Resources free = *parse_resources(step.text("offers").value_or(""));
    for (const JobInfo& job : jobs_) {
      const auto earlier = std::ranges::find(before, job.id, &JobInfo::id);
      if (job.status != Status::running ||
          (earlier != before.end() && earlier->status == Status::running))
        continue;
      const Scheduling& scheduling = *job.scheduling;
      require(step.verb != "fetch" || fits(scheduling.needs, free),
              "more has run than was offered");
      free = subtract(free, scheduling.needs);
      const QueueSettings settings = std::get<QueueInfo>(rig().ask(ShowQueue{job.queue})).settings;
      check_limits(job, "", settings.concurrency, settings.rate);
      if (scheduling.tenant.empty()) continue;
      const auto limited = std::get<TenantList>(rig().ask(ListTenants{job.queue})).tenants;
      const auto tenant = std::ranges::find(limited, scheduling.tenant, &TenantInfo::name);
      const TenantLimits own = tenant != limited.end() ? tenant->limits : TenantLimits{};
      check_limits(job, scheduling.tenant,
                   own.concurrency ? own.concurrency : settings.tenant_concurrency,
                   own.rate ? own.rate : settings.tenant_rate);
    }
    // A rate counts only the starts since it was set.
    if (step.verb == "undeclare" || step.verb == "drop" || step.verb == "limit" ||
        (step.verb == "config" && (step.text("rate") == "0" || step.text("tenant-rate") == "0")))
      starts_.clear();
  }

  void check_limits(const JobInfo& job, const std::string& tenant,
                    std::optional<std::uint32_t> concurrency, std::optional<Rate> rate) {
    const auto running = std::ranges::count_if(jobs_, [&](const JobInfo& other) {
      return other.status == Status::running && other.queue == job.queue &&
             (tenant.empty() || other.scheduling->tenant == tenant);
    });
    require(concurrency.value_or(0) == 0 || running <= concurrency,
            "a concurrency limit is exceeded");
    if (!rate || rate->count == 0) return;
    std::vector<WallTime>& starts = starts_[{job.queue, tenant}];
    starts.push_back(rig().wall());
    std::erase_if(starts, [&](WallTime start) { return start + rate->period <= starts.back(); });
    require(starts.size() <= rate->count, "a rate is exceeded");
  }

  void check_jobs() {
    std::set<std::string> taken;
    for (const JobInfo& job : jobs_) {
      if (job.error.starts_with("moved to")) seen.insert("moved");
      if (job.error.starts_with("a cycle of asks")) seen.insert("a cycle");
      if (!is_open(job)) continue;
      const Scheduling& names = *job.scheduling;
      const bool started = job.status == Status::running;
      require(names.unique.empty() || taken.insert("u" + job.queue + names.unique).second,
              "two jobs have one UNIQUE name");
      require(names.key.empty() || !started || taken.insert("k" + job.queue + names.key).second,
              "two jobs of a key run");
      require(started == job.waiting_for.empty(), job.body + " does not say why it is not running");
      seen.insert(job.waiting_for.substr(0, job.waiting_for.find_first_of("0123456789'")));
      const auto open_children = std::ranges::count_if(
          jobs_, [&](const JobInfo& child) { return child.parent == job.id && is_open(child); });
      // A map counts the items that it has yet to start.
      const std::uint32_t awaited = job.children - job.children_finished;
      require(post_held_ || open_children >= (has_maps_ ? std::min(awaited, 1U) : awaited),
              job.body + " waits for a child that does not exist");
    }
  }

  Interpreter interpreter_;
  std::vector<JobInfo> jobs_;
  std::map<std::pair<std::string, std::string>, std::vector<WallTime>> starts_;
  std::size_t lines_ = 0;
  bool post_held_ = false;
  bool has_maps_ = false;
  bool may_reserve_ = false;
};

/// Returns what the trial has seen.
std::set<std::string> mix(const std::vector<Dice>& steps, Writer write) {
  MixedTrial trial;
  try {
    for (const Dice& dice : steps) trial.step(dice, write);
    trial.conclude();
  } catch (const std::exception& fault) {
    throw std::logic_error{trial.script + fault.what()};
  }
  return trial.seen;
}

TEST(Features, HoldTogetherInDeclaredQueues) {
  std::set<std::string> seen;
  ASSERT_EQ(
      falsify(15, 200,
              [&](const auto& steps) { seen.merge(mix(steps, &Author::step_with_messages)); }),
      "");
  EXPECT_TRUE(seen.contains("moved")) << "the random steps no longer move a job";
}

TEST(Features, HoldTogetherInExchangesAndMaps) {
  std::set<std::string> seen;
  ASSERT_EQ(falsify(30, 200,
                    [&](const auto& steps) { seen.merge(mix(steps, &Author::step_with_journal)); }),
            "");
  EXPECT_TRUE(seen.contains("the backoff of step "))
      << "the random steps no longer wait for a retry";
}

TEST(Features, HoldTogetherInActors) {
  std::set<std::string> seen;
  ASSERT_EQ(falsify(30, 200,
                    [&](const auto& steps) { seen.merge(mix(steps, &Author::step_with_actors)); }),
            "");
  EXPECT_TRUE(seen.contains("a cycle")) << "the random steps no longer ask in a cycle";
}

TEST(Features, HoldTogetherUnderAnOperator) {
  std::set<std::string> seen;
  ASSERT_EQ(
      falsify(30, 200,
              [&](const auto& steps) { seen.merge(mix(steps, &Author::step_with_operator)); }),
      "");
  EXPECT_TRUE(seen.contains("a deletion")) << "the random steps no longer delete a queue";
}

TEST(Features, HoldTogether) {
  std::set<std::string> seen;
  ASSERT_EQ(falsify(60, 200, [&](const auto& steps) { seen.merge(mix(steps, &Author::step)); }),
            "");
  for (const char* expected :
       {"SUSPENDED", "CONFLICT", "TOOLATE", "key ", "debounce name ", "signal ",
        "the end of sleep ", "its queue", "the tenant-concurrency limit of ",
        "the tenant-rate limit of ", "a redrive, as it is parked"}) {
    EXPECT_TRUE(seen.contains(expected)) << "the random steps no longer meet: " << expected;
  }
}

}  // namespace
}  // namespace muster::runtime::test
