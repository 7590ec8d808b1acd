#include "tests/runtime/simulation/clients/tasks.hpp"

#include "runtime/shard/tasks/streams.hpp"
#include "tests/runtime/simulation/rules/ledger.hpp"
#include "tests/runtime/simulation/rules/task_rules.hpp"

namespace muster::simulation {
namespace {

constexpr Millis nap{300};

}  // namespace

void Tasks::run(const Holder& holder, std::function<void()> done) {
  const auto attempt = std::make_shared<Attempt>(Attempt{holder, std::move(done)});
  auto& moves = attempt->moves;
  Random script{std::stoul(holder.grant.body.substr(1))};
  if (script.below(2) == 0) moves.emplace_back(&Tasks::undo, "charge");
  moves.emplace_back(&Tasks::set, "charge");
  if (script.below(3) == 0) moves.emplace_back(&Tasks::sleep, "nap");
  if (script.below(3) == 0) moves.emplace_back(&Tasks::await, "approval");
  if (script.below(3) == 0) moves.emplace_back(&Tasks::undo, "booking");
  const std::uint64_t children = script.below(3);
  for (std::uint64_t child = 0; child < children; ++child)
    moves.emplace_back(&Tasks::spawn, fmt::format("child{}", child));
  if (children > 1 && script.below(2) == 0) moves.emplace_back(&Tasks::join, "any");
  if (children > 0 && script.below(6) > 0) moves.emplace_back(&Tasks::join, "all");
  go_on(attempt);
}

void Tasks::signal(Node& node, const JobId& job) {
  Signal signal{job, "go", fmt::format("{} {}", job.number, world_.draw())};
  if (node.level() >= 3 && world_.one_in(2)) signal.dedup = signal.payload;
  send_signal(node, signal);
}

void Tasks::follow(Node& node, const Life& task) {
  const auto stored = [this, id = task.row.id](std::uint64_t from) {
    const Reply reply = read_stream(office_.chronicle.state(id.shard), {id, stream, from});
    return failed(reply) ? StreamItems{} : std::get<StreamItems>(reply);
  };
  const std::uint64_t from = stored(0).next;
  office_.caller.ask(node, FollowStream{{task.row.id, stream, from}, 1s}, {ErrorCode::no_job},
                     [this, &task, stored, from, over = world_.now() + 1s](const Reply& reply) {
                       if (failed(reply) || task.removed) return;
                       const auto& page = std::get<StreamItems>(reply);
                       std::vector<std::string> items = stored(from).items;
                       items.resize(page.items.size());
                       require_of(task, page.items == items && page.next == from + items.size(),
                                  "gave a follower items that it does not have");
                       require_of(task, !page.ended || !task.open() || task.redriven,
                                  "ended its stream early");
                       require_of(task, page.ended || !items.empty() || world_.now() >= over,
                                  "let its follower go early");
                       if (!items.empty()) world_.saw(Sight::item_awaited);
                     });
}

void Tasks::check_outcome(const ChildOutcome& outcome) const {
  const Life& child = office_.chronicle.at(outcome.id);
  const bool succeeded = outcome.status == Status::succeeded;
  const bool as_told =
      child.row.status == outcome.status && (!succeeded || child.row.result.bytes == outcome.text);
  require_of(child, as_told || child.deleted || (child.redriven && !succeeded),
             "was joined with an outcome that it does not have");
}

void Tasks::audit() const {
  for (const JobId& child : children_)
    require(office_.chronicle.find(child) != nullptr, "a child that was spawned is lost");
  for (const auto& [id, name] : undos_) {
    const Life& task = office_.chronicle.at(id);
    if (task.redriven || task.vanished()) continue;
    bool undone = task.row.status != Status::succeeded;
    if (task.undoable && !undone) {
      const Life& parent = office_.chronicle.at(task.row.extras->parent->id);
      if (parent.redriven || parent.vanished()) continue;
      undone = parent.row.status != Status::succeeded;
    }
    std::size_t jobs = 0;
    for (const Life* undo : task.offspring) jobs += undo->cause().starts_with("undo '" + name);
    require(jobs == (undone ? 1 : 0), "task {} is {}, and has {} jobs for undo '{}'", task.name(),
            runtime::name(task.row.status), jobs, name);
  }
}

/// With a key, it may be sent again whatever became of it.
void Tasks::send_signal(Node& node, const Signal& signal) {
  office_.caller.ask(node, signal, {ErrorCode::too_late, ErrorCode::no_job},
                     [this, &node, signal](const Reply& reply) {
                       if (!failed(reply)) {
                         signalled_.insert(signal.job);
                         const auto copies = count_signals(
                             office_.chronicle.state(signal.job.shard), signal.job, signal.payload);
                         require_of(office_.chronicle.at(signal.job), copies.value_or(1) == 1,
                                    "has lost a signal, or has one twice");
                       }
                       if (!signal.dedup || !office_.working() || world_.one_in(2)) return;
                       world_.saw(Sight::signal_repeated);
                       node.tenant().after(world_.between(0ms, 500ms),
                                           [this, &node, signal] { send_signal(node, signal); });
                     });
}

void Tasks::go_on(const Shared& attempt) {
  if (office_.phase == Office::Phase::closed) return;
  if (attempt->moves.empty()) return attempt->done();
  const auto [move, name] = attempt->moves.front();
  attempt->moves.pop_front();
  (this->*move)(attempt, name);
}

void Tasks::take(const Shared& attempt, const std::string& name, decltype(Step::action) action,
                 const Judge& judge) {
  const Grant& grant = attempt->holder.grant;
  const std::tuple key{grant.id, grant.round, action.index(), name};
  attempt->holder.speak(
      Step{grant.token(), name, std::move(action)}, true,
      [this, attempt, key, judge, passed = answers_.contains(key)](const Reply& reply) {
        const Life& task = attempt->holder.life();
        if (is(reply, ErrorCode::suspended))
          return require_of(task, !passed, "waits for a step that it has passed");
        const std::string answer = judge(reply);
        const auto [first, fresh] = answers_.emplace(key, answer);
        require(first->second == answer, "step '{}' of task {} was answered '{}', and then '{}'",
                std::get<std::string>(key), task.name(), first->second, answer);
        if (!fresh) world_.saw(Sight::step_replayed);
        go_on(attempt);
      });
}

void Tasks::set(const Shared& attempt, const std::string& name) {
  const Holder& holder = attempt->holder;
  if (office_.working() && world_.one_in(10))
    return holder.speak(Step{holder.grant.token(), name, FailStep{"declined", 2}}, false);
  take(attempt, name, SetStep{signature(holder.grant.fence)},
       [](const Reply& reply) { return std::get<StepValue>(reply).bytes; });
}

void Tasks::undo(const Shared& attempt, const std::string& name) {
  const Holder& holder = attempt->holder;
  take(attempt, name, Undo{office_.menu.job(office_.orders.place(Role::undo).body, holder.node)},
       [this, id = holder.grant.id, name](const Reply&) {
         undos_.emplace(id, name);
         return std::string{};
       });
}

void Tasks::sleep(const Shared& attempt, const std::string& name) {
  const JobId& id = attempt->holder.grant.id;
  const LogTime& time = office_.chronicle.state(id.shard).header.time;
  const ElapsedTime began = first_sleeps_.try_emplace(id, time.elapsed).first->second;
  take(attempt, name, Sleep{nap}, [attempt, began, &time](const Reply&) {
    require_of(attempt->holder.life(), began + nap <= time.elapsed, "woke early");
    return std::string{};
  });
}

void Tasks::await(const Shared& attempt, const std::string& name) {
  const JobId& id = attempt->holder.grant.id;
  const bool owed = owed_a_signal_.try_emplace(id, signalled_.contains(id)).first->second;
  AwaitSignal await{"go"};
  // One that is owed a signal gets a timeout too, so that a loss shows as that.
  if (owed || id.number % 2 == 0) await.within = 1s;
  take(attempt, name, await, [this, attempt, owed](const Reply& reply) -> std::string {
    const Life& task = attempt->holder.life();
    const auto* signal = std::get_if<StepValue>(&reply);
    require_of(task, signal != nullptr || !owed, "has lost a signal");
    if (signal == nullptr) return "timed out";
    require_of(task, std::stoul(signal->bytes) == task.row.id.number, "got another's signal");
    world_.saw(Sight::signal_taken);
    return signal->bytes;
  });
}

void Tasks::spawn(const Shared& attempt, const std::string& name) {
  const Holder& holder = attempt->holder;
  const bool nests = role_of(holder.grant.body) == Role::added_task && world_.one_in(6);
  const std::string& body = office_.orders.place(nests ? Role::child_task : Role::child).body;
  take(attempt, name, Spawn{office_.menu.job(body, holder.node), world_.one_in(4)},
       [this, attempt](const Reply& reply) {
         const JobId& child = children_.emplace_back(std::get<Spawned>(reply).id);
         attempt->unjoined.insert(child);
         return to_string(child);
       });
}

void Tasks::join(const Shared& attempt, const std::string& name) {
  const bool any = name == "any";
  take(attempt, name, Join{any}, [this, attempt, any](const Reply& reply) {
    const Life& task = attempt->holder.life();
    std::string text;
    for (const ChildOutcome& outcome : std::get<Joined>(reply).children) {
      require_of(task, attempt->unjoined.erase(outcome.id) == 1,
                 "joined a child twice, or one that is not its own");
      check_outcome(outcome);
      if (outcome.id.shard != task.row.id.shard) world_.saw(Sight::child_across_shards);
      text += fmt::format("{} {} {};", outcome.name, runtime::name(outcome.status), outcome.text);
    }
    require_of(task, any ? !text.empty() : attempt->unjoined.empty(), "joined too few children");
    return text;
  });
}

}  // namespace muster::simulation
