#include "tests/runtime/simulation/rules/task_rules.hpp"

#include "runtime/shard/tasks/maps.hpp"

namespace muster::simulation {
namespace {

bool is_map_item(const Life& life) { return life.cause().starts_with("child 'map/"); }

/// One that an operator has redriven runs whenever they please.
bool runs_unasked(const Life& life) { return life.open() && !life.redriven; }

bool could_be_answered(State& state, const Job& job, const WaitFor& wait) {
  const Task& task = state.tasks.at(job.id.number);
  for (const UnusedSignal& signal : task.signals) {
    if (std::ranges::count(wait.signals, signal.name) > 0) return true;
  }
  if (wait.kind != WaitFor::Kind::join) return wait.child && task.ended > task.joined;
  const auto key = find_step(state, job, wait.name);
  return key ? has_ended(std::get<MapStep>(state.steps.at(*key).what))
             : task.ended == task.children;
}

void check_waits(const Chapter& chapter, const Life& life) {
  const Job& job = life.row;
  if (job.extras->kept->reserved && !chapter.spent_budget)
    require_of(life, chapter.now().elapsed < job.extras->kept->until, "stays reserved");
  if (job.extras->wait.what != Wait::For::several) return;
  for (const WaitFor& wait : *chapter.state.tasks.at(job.id.number).waits)
    require_of(life, !could_be_answered(chapter.state, job, wait), "waits although it could go on");
}

}  // namespace

void TaskRules::check(const Chapter& chapter) {
  for (const Chapter::Change& change : chapter.changes) {
    if (change.before) continue;
    if (is_map_item(change.life)) check_item(change.life);
    if (change.life.is_undo()) check_undo(change.life);
  }
  for (const auto& open : chapter.open) check_waits(chapter, *open.second);
}

void TaskRules::audit() const {
  for (const Life& life : chronicle_.lives()) {
    const Task* task = chronicle_.state(life.row.id.shard).tasks.find(life.row.id.number);
    if (task == nullptr) continue;
    require_of(life, !task->unwinding && !task->undoing, "is never done with being undone");
    if (!life.removed) continue;
    const std::optional<Parent>& parent = life.row.extras->parent;
    require_of(life,
               life.undoable &&
                   chronicle_.state(parent->id.shard).tasks.find(parent->id.number) != nullptr,
               "has left its steps behind");
  }
}

void TaskRules::check_item(const Life& item) const {
  const Life& task = chronicle_.at(item.row.extras->parent->id);
  if (task.redriven) return;  // It may have had another map.
  std::uint32_t running = 0;
  for (const Life* sibling : task.offspring) {
    require_of(item, sibling == &item || sibling->cause() != item.cause(),
               "is an item that has started twice");
    running += is_map_item(*sibling) && runs_unasked(*sibling) ? 1 : 0;
  }
  require_of(item, running <= map_bound, "is one more than its map may run");
}

void TaskRules::check_undo(const Life& undo) const {
  const auto has_failed = [](const Life& life) {
    return !life.open() && life.row.status != Status::succeeded;
  };
  const Parent& tie = *undo.row.extras->parent;
  const Life& task = chronicle_.at(tie.id);
  const bool for_parent =
      task.undoable && !task.open() && has_failed(chronicle_.at(task.row.extras->parent->id));
  require_of(undo, has_failed(task) || for_parent, "undoes a task that has not failed");
  for (const Life* earlier : task.offspring) {
    if (earlier == &undo) break;
    if (!earlier->is_undo()) continue;
    const Parent& other = *earlier->row.extras->parent;
    require_of(undo, !runs_unasked(*earlier), "runs beside another undo");
    require_of(undo, other.round != tie.round || other.step > tie.step, "is an undo out of turn");
  }
  world_.saw(task.row.status == Status::succeeded ? Sight::child_undone : Sight::undo);
  if (!plan_.upgrades() && !task.early && !task.redriven) check_undo_order(undo, task);
}

/// At level 2 a parent does not wait for its children.
void TaskRules::check_undo_order(const Life& undo, const Life& task) const {
  for (const Life* child : task.offspring) {
    if (child->is_undo() || child->redriven) continue;
    require_of(undo, !child->open(), "undoes a task whose child still runs");
    for (const Life* below : child->offspring)
      require_of(undo, !below->is_undo() || !runs_unasked(*below),
                 "runs beside an undo of its task's child");
  }
  if (!task.row.extras->parent) return;
  const Life& parent = chronicle_.at(task.row.extras->parent->id);
  if (parent.early || parent.redriven) return;
  require_of(undo, std::ranges::none_of(parent.offspring, &Life::is_undo),
             "starts after an undo of its task's parent");
}

std::optional<std::size_t> count_signals(State& state, const JobId& id,
                                         const std::string& payload) {
  const Job* job = state.find_job(id);
  if (job == nullptr) return std::nullopt;
  const Task& task = state.tasks.at(id.number);
  std::size_t count = 0;
  for (const UnusedSignal& signal : task.signals) count += state.read(signal.payload) == payload;
  for (StepNumber number = 0; number < task.steps; ++number) {
    const StepRecord& step = state.steps.at(step_key(id.number, number));
    if (const auto* await = std::get_if<AwaitStep>(&step.what)) count += await->payload == payload;
    if (const auto* first = std::get_if<FirstStep>(&step.what)) count += first->value == payload;
  }
  return count;
}

}  // namespace muster::simulation
