#include "tests/runtime/simulation/clients/journals.hpp"

#include "runtime/shard/tasks/entries.hpp"
#include "tests/runtime/simulation/rules/ledger.hpp"
#include "tests/runtime/simulation/rules/task_rules.hpp"

namespace muster::simulation {
namespace {

/// The handler catches the failure of any other.
constexpr auto vital_step = "charge";
constexpr std::uint32_t items_in_map = 4;

bool is_answer(const StepEntry& entry) {
  return entry.state != StepEntry::State::open && entry.state != StepEntry::State::retrying;
}

const StepEntry* answer_in(const std::map<std::string, StepEntry>& record,
                           const std::string& name) {
  const auto entry = record.find(name);
  return entry != record.end() && is_answer(entry->second) ? &entry->second : nullptr;
}

std::vector<std::string> branches_of(const Statement& statement) {
  std::vector<std::string> names;
  if (!statement.name.empty()) names.push_back(statement.name);
  for (const WaitFor& wait : statement.waits) names.push_back(wait.name);
  return names;
}

/// Undos have names of their own.
std::string key_of(const std::string& name, bool is_undo) {
  return is_undo ? "undo " + name : name;
}

}  // namespace

void Journals::run(const Holder& holder, std::function<void()> done) {
  const auto attempt = std::make_shared<Attempt>(Attempt{holder, std::move(done)});
  const Resumption& resumption = *holder.grant.resumption;
  if (resumption.resumes && resume(attempt, *resumption.resumes)) return;
  parked_.erase({keeper_of(holder.node), holder.grant.id});
  attempt->handler.program =
      draw_program(std::stoul(holder.grant.body.substr(1)), office_.plan.upgrades());
  if (resumption.resumes || (!holder.grant.resumption && holder.grant.steps > 0))
    return load(attempt, 0);
  for (const StepEntry& entry : resumption.record.entries) learn(*attempt, entry);
  resumption.record.next == 0 ? go_on(attempt) : load(attempt, resumption.record.next);
}

bool Journals::resume(const Shared& attempt, Fence suspended_by) {
  const Holder& holder = attempt->holder;
  auto parked = parked_.extract({keeper_of(holder.node), holder.grant.id});
  require_of(holder.life(), parked && parked.mapped().fence == suspended_by,
             "resumes a lease that this worker did not suspend");
  std::optional<Handler>& handler = parked.mapped().handler;
  if (!handler) return false;
  world_.saw(Sight::handler_resumed);
  attempt->handler = std::move(*handler);
  const std::vector<StepEntry>& answers = holder.grant.resumption->record.entries;
  require_of(holder.life(), answers.size() <= 1, "resumes with several answers");
  for (const StepEntry& entry : answers) learn(*attempt, entry);
  go_on(attempt);
  return true;
}

void Journals::load(const Shared& attempt, std::uint32_t from) {
  const Holder& holder = attempt->holder;
  holder.speak(Query{ReadRecord{holder.grant.token(), from}}, true,
               [this, attempt](const Reply& reply) {
                 const auto* page = std::get_if<RecordPage>(&reply);
                 if (page == nullptr) return go_on(attempt);  // Level 2 has no record.
                 for (const StepEntry& entry : page->entries) learn(*attempt, entry);
                 page->next == 0 ? go_on(attempt) : load(attempt, page->next);
               });
}

void Journals::learn(Attempt& attempt, const StepEntry& entry) {
  const std::string key = key_of(entry.name, entry.kind == StepEntry::Kind::undo);
  attempt.handler.record[key] = entry;
  if (!is_answer(entry)) return;
  // A redrive pardons the failure that has ended the task.
  if (entry.state == StepEntry::State::failed && entry.name == vital_step) return;
  std::string answer = fmt::format("{} {} {} of {}", name(entry.state), entry.winner,
                                   entry.value.value_or(""), entry.total);
  if (!office_.plan.upgrades()) answer += fmt::format(" at {}", entry.order);
  expect_same(attempt, key, answer);
  if (entry.kind == StepEntry::Kind::map) check_map(attempt, entry);
}

void Journals::go_on(const Shared& attempt) {
  if (office_.phase == Office::Phase::closed) return;
  Handler& handler = attempt->handler;
  for (; handler.next < handler.program.size(); ++handler.next) {
    const Statement& statement = handler.program[handler.next];
    if (statement.kind < Statement::Kind::all) {
      const auto entry =
          handler.record.find(key_of(statement.name, statement.kind == Statement::Kind::undo));
      const bool is_map = statement.kind == Statement::Kind::map;
      if (entry != handler.record.end() && (!is_map || entry->second.total == items_in_map))
        continue;
      return is_map ? send_map(attempt, entry != handler.record.end() ? entry->second.total : 0)
                    : call(attempt, statement);
    }
    const StepEntry* step = answer_in(handler.record, statement.name);
    if (step != nullptr && step->state == StepEntry::State::failed && step->name == vital_step) {
      const Fail fail{.job = attempt->holder.grant.token(),
                      .error = "declined",
                      .fatal = true,
                      .steps = std::vector{step->name}};
      return attempt->holder.speak(fail, false);
    }
    if (!pass(*attempt, statement)) return advance(attempt, statement);
    if (!office_.plan.upgrades()) write(*attempt);
  }
  handler.unsent.empty() ? conclude(attempt) : send(attempt, {});
}

/// Delivers the answers that end the statement, if it has them.
bool Journals::pass(Attempt& attempt, const Statement& statement) {
  Handler& handler = attempt.handler;
  const std::vector<std::string> branches = branches_of(statement);
  std::vector<const StepEntry*> answers;
  for (const std::string& branch : branches) {
    if (const StepEntry* answer = answer_in(handler.record, branch)) answers.push_back(answer);
  }
  const bool is_race = statement.kind == Statement::Kind::race;
  if (answers.size() < (is_race ? 1 : branches.size())) return false;
  std::ranges::sort(answers, {}, &StepEntry::order);
  const StepEntry& last = is_race ? *answers.front() : *answers.back();
  if (is_race) {
    expect_same(attempt, "the race", last.name);
    check_losers(attempt, statement, last);
    world_.saw(Sight::race_decided);
  }
  if (last.order > handler.position.after) handler.position = {last.order, 0};
  return true;
}

void Journals::write(Attempt& attempt) {
  Handler& handler = attempt.handler;
  for (std::size_t i = 0; i <= handler.next % 2; ++i) {
    const std::string& item = handler.written.emplace_back(fmt::format("{}.{}", handler.next, i));
    const WritePosition position{handler.position.after, handler.position.index++};
    if (position.after >= attempt.holder.grant.resumption->written || world_.one_in(2))
      handler.unsent.push_back({Tasks::stream, item, position});
  }
}

void Journals::call(const Shared& attempt, const Statement& statement) {
  const Holder& holder = attempt->holder;
  const auto job_for = [&](Role role) {
    return office_.menu.job(office_.orders.place(role).body, holder.node);
  };
  Step step{holder.grant.token(), statement.name};
  if (statement.kind == Statement::Kind::undo) {
    step.action = Undo{job_for(Role::undo)};
  } else {
    const bool nests = role_of(holder.grant.body) == Role::added_task && world_.one_in(2);
    Spawn spawn{job_for(nests ? Role::child_task : Role::child), world_.one_in(6)};
    if (nests && holder.node.level() >= 3) spawn.undoable = true;
    step.action = std::move(spawn);
  }
  holder.speak(step, true, [this, attempt, name = step.name](const Reply& reply) {
    if (const auto* child = std::get_if<Spawned>(&reply)) {
      tasks_.expect_child(child->id);
    } else {
      tasks_.expect_undo(attempt->holder.grant.id, name);
    }
    ++attempt->handler.next;
    go_on(attempt);
  });
}

/// In two batches, which overlap.
void Journals::send_map(const Shared& attempt, std::uint32_t first) {
  const Holder& holder = attempt->holder;
  const bool nests = role_of(holder.grant.body) == Role::added_task && world_.one_in(4);
  MapItems map{.job = office_.menu.job({static_cast<char>(Role::child_task)}, holder.node),
               .first = first == 0 ? 0 : first - 1,
               .parallel = TaskRules::map_bound,
               .fail_fast = world_.one_in(3),
               .undoable = nests};
  map.job.body.clear();
  while (map.first + map.items.size() < (first == 0 ? items_in_map - 1 : items_in_map))
    map.items.push_back({office_.orders.place(nests ? Role::child_task : Role::child).body});
  holder.speak(Step{holder.grant.token(), "map", std::move(map)}, true,
               [this, attempt](const Reply& reply) {
                 const auto items = static_cast<std::uint32_t>(std::get<Count>(reply).jobs);
                 if (items < items_in_map) return send_map(attempt, items);
                 ++attempt->handler.next;
                 go_on(attempt);
               });
}

/// Sends what the statement's action has come to, with all that it is still blocked on.
void Journals::advance(const Shared& attempt, const Statement& statement) {
  const Holder& holder = attempt->holder;
  const auto& record = attempt->handler.record;
  Exchange exchange{.suspend = true};
  for (const WaitFor& wait : statement.waits) {
    if (answer_in(record, wait.name) != nullptr) continue;
    exchange.waits.push_back(wait);
    if (wait.signals.empty() || !world_.one_in(3)) continue;
    holder.node.tenant().after(world_.between(0ms, world_.one_in(2) ? 20ms : 300ms),
                               [this, holder] {
                                 if (office_.working()) tasks_.signal(holder.node, holder.grant.id);
                               });
  }
  const std::string& step = statement.name;
  if (step.empty() || answer_in(record, step) != nullptr) return send(attempt, std::move(exchange));
  if (record.contains(step) && record.at(step).state == StepEntry::State::retrying) {
    exchange.waits.push_back({step, WaitFor::Kind::retry});
    world_.saw(Sight::step_retried);
  } else if (!exchange.waits.empty() && world_.one_in(2)) {
    exchange.suspend = false;  // The action still runs.
  } else if (statement.kind == Statement::Kind::all && office_.working() && world_.one_in(4)) {
    exchange.failures.push_back({step, {.error = "declined", .attempts = 2, .delay = 80ms}});
  } else {
    exchange.values.push_back({step, signature(holder.grant.fence)});
  }
  exchange.suspend &= !exchange.waits.empty();
  send(attempt, std::move(exchange));
}

void Journals::send(const Shared& attempt, Exchange exchange) {
  const Holder& holder = attempt->holder;
  exchange.job = holder.grant.token();
  exchange.number = ++attempt->exchanges;
  exchange.writes = std::exchange(attempt->handler.unsent, {});
  exchange.keeper.id = keeper_of(holder.node);
  // The grant that resumes it may come before the reply that says that it is suspended.
  if (exchange.suspend) {
    Parked& parked = parked_[{exchange.keeper.id, holder.grant.id}];
    if (parked.fence <= holder.grant.fence)
      parked = {holder.grant.fence,
                world_.one_in(5) ? std::nullopt : std::optional{attempt->handler}};
  }
  send_again(attempt, exchange);
  if (!office_.working() || !world_.one_in(6)) return;
  // A router that has answered UNKNOWN may still deliver its copy, at any later time.
  holder.node.tenant().after(world_.between(0ms, 150ms), [this, holder, exchange] {
    office_.caller.ask(holder.node, exchange,
                       {ErrorCode::invalid, ErrorCode::stale, ErrorCode::cancelled,
                        ErrorCode::no_job, ErrorCode::no_space});
  });
}

/// A real UNKNOWN mostly takes longer than the lease lasts, so it also ignores some replies.
void Journals::send_again(const Shared& attempt, const Exchange& exchange) {
  attempt->holder.speak(exchange, true, [this, attempt, exchange](const Reply& reply) {
    if (!office_.working() || !world_.one_in(5))
      return exchanged(attempt, exchange, std::get<Exchanged>(reply));
    world_.saw(Sight::exchange_repeated);
    attempt->holder.node.tenant().after(
        world_.between(0ms, 100ms), [this, attempt, exchange] { send_again(attempt, exchange); });
  });
}

void Journals::exchanged(const Shared& attempt, const Exchange& exchange, const Exchanged& reply) {
  const Holder& holder = attempt->holder;
  if (reply.suspended) {
    if (office_.working() && world_.one_in(10))
      office_.caller.ask(holder.node, WakeTask{exchange.job},
                         {ErrorCode::stale, ErrorCode::no_job});
    return;
  }
  if (reply.pause > 0ms) world_.saw(Sight::sleep_held);
  bool has_news = exchange.waits.empty();
  for (StepEntry entry : reply.entries) {
    if (!entry.value && !exchange.values.empty()) entry.value = exchange.values.front().value;
    has_news |= entry.kind != StepEntry::Kind::sleep || is_answer(entry);
    learn(*attempt, entry);
  }
  if (has_news) return go_on(attempt);
  require_of(holder.life(), !exchange.suspend, "was neither answered nor suspended");
  holder.node.tenant().after(world_.between(0ms, 100ms), [this, attempt] { go_on(attempt); });
}

void Journals::conclude(const Shared& attempt) {
  const Holder& holder = attempt->holder;
  const auto has_children = [](const Statement& each) {
    return each.kind == Statement::Kind::spawn || each.kind == Statement::Kind::map;
  };
  // Children that have succeeded are undone only if their parent then fails.
  if (std::ranges::any_of(attempt->handler.program, has_children) && world_.one_in(3))
    return holder.speak(Fail{.job = holder.grant.token(), .error = "at the last", .fatal = true},
                        false);
  // After a redrive from an earlier step, its writes are new ones.
  if (holder.grant.round > 0 || attempt->handler.written.empty()) return attempt->done();
  office_.caller.ask(holder.node, FollowStream{{holder.grant.id, Tasks::stream}},
                     {ErrorCode::no_job}, [this, attempt](const Reply& reply) {
                       const Life& task = attempt->holder.life();
                       if (const auto* page = std::get_if<StreamItems>(&reply);
                           page != nullptr && !task.redriven) {
                         require_of(task, page->items == attempt->handler.written,
                                    "has not each of its writes once, in order");
                         world_.saw(Sight::stream_read);
                       }
                       attempt->done();
                     });
}

void Journals::expect_same(const Attempt& attempt, const std::string& name,
                           const std::string& what) {
  const Grant& grant = attempt.holder.grant;
  const auto [first, fresh] = answers_.try_emplace({grant.id, grant.round, name}, what);
  require(first->second == what, "step '{}' of task {} was answered '{}', and then '{}'", name,
          attempt.holder.life().name(), first->second, what);
  if (!fresh) world_.saw(Sight::step_replayed);
}

/// The record that a handler has may not show what a repeat or a late copy has done.
void Journals::check_losers(const Attempt& attempt, const Statement& race,
                            const StepEntry& winner) {
  const Life& task = attempt.holder.life();
  if (task.redriven) return;
  for (const WaitFor& wait : race.waits) {
    const Reply shown =
        show_step(office_.chronicle.state(task.row.id.shard), {task.row.id, wait.name});
    const auto* entry = std::get_if<StepEntry>(&shown);
    require_of(
        task,
        entry == nullptr || wait.name == winner.name || entry->state != StepEntry::State::signal,
        "has used up a signal for the loser of a race");
  }
}

void Journals::check_map(const Attempt& attempt, const StepEntry& map) {
  require_of(attempt.holder.life(), map.total == items_in_map, "has a map of another size");
  for (const ChildOutcome& outcome : map.children) {
    if (outcome.id == JobId{}) {
      require_of(attempt.holder.life(), outcome.status == Status::cancelled,
                 "has the outcome of no child");
    } else {
      tasks_.check_outcome(outcome);
    }
  }
  world_.saw(Sight::map_joined);
}

}  // namespace muster::simulation
