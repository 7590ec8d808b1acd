#include "api/tasks/journal.hpp"

#include <algorithm>
#include <utility>

#include "api/tasks/errors.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

/// How long a run with threads of the user's own must be quiet. One of them may be about to call.
constexpr runtime::Millis linger_for_threads{10};

/// A handler that swallows `Interrupted` in a loop is slowed down after this many, to spare the
/// CPU.
constexpr std::uint32_t prompt_interruptions = 10'000;
constexpr runtime::Millis slow_interruption{100};

/// Of the latest exceptions that came from actions: one for each branch that can throw.
constexpr std::size_t most_blamed = 1'000;

/// The run that last threw `Interrupted` on this thread.
thread_local std::weak_ptr<const Journal> interrupted_here;

bool has_value(const runtime::StepEntry& entry) {
  using Entry = runtime::StepEntry;
  const bool is_step = entry.kind == Entry::Kind::step || entry.kind == Entry::Kind::checkpoint;
  return entry.state == Entry::State::signal || (is_step && is_answer(entry));
}

}  // namespace

Journal::Journal(actors::Attempt& attempt, std::shared_ptr<TaskServices> services,
                 std::function<void()> on_settled)
    : first_attempt_(attempt.shared_from_this()),
      services_(std::move(services)),
      on_settled_(std::move(on_settled)),
      id_(runtime::to_string(attempt.grant().id)) {}

actors::Outcome Journal::serve(actors::Attempt& attempt,
                               const std::shared_ptr<TaskServices>& services,
                               const std::function<void(Journal&)>& run) {
  if (auto outcome = resume(*services, attempt)) return std::move(*outcome);
  const auto journal = std::make_shared<Journal>(attempt, services);
  if (journal->load_record()) run(*journal);
  return journal->wind_up();
}

void Journal::bind_to_this_thread() {
  const Lock lock{mutex_};
  handler_thread_ = std::this_thread::get_id();
}

bool Journal::load_record() {
  const runtime::Grant& grant = first_attempt_->grant();
  if (grant.steps == 0 && !grant.resumption) return true;
  Lock lock{mutex_};
  linger_ = services_->late_calls.linger_for(id_);
  writes_.skip_before(grant.resumption->written);
  // A grant for a warm handler has only the latest answer.
  const bool has_first_page = grant.resumption && !grant.resumption->resumes;
  runtime::RecordPage page = has_first_page ? grant.resumption->record : runtime::RecordPage{};
  try {
    for (bool is_whole = has_first_page && page.next == 0;; is_whole = page.next == 0) {
      for (Entry& entry : page.entries) record_.load(std::move(entry));
      if (is_whole) return true;
      std::vector<runtime::Reply> replies = ask(lock, {runtime::ReadRecord{.from = page.next}});
      auto* next = std::get_if<runtime::RecordPage>(&replies.front());
      if (next == nullptr) record_.mark_absent();
      page = next != nullptr ? std::move(*next) : runtime::RecordPage{};
    }
  } catch (const Error& error) {
    set_outcome(actors::Failed{.error = std::string{"its record was refused: "} + error.what()});
    return false;
  } catch (const Interrupted&) {
    return false;
  }
}

void Journal::settle(actors::Outcome outcome) {
  const Lock lock{mutex_};
  set_outcome(std::move(outcome));
}

actors::Outcome Journal::wind_up() {
  Lock lock{mutex_};
  if (phase_ != Phase::leased || sending_ || actions_ > 0 || !writes_.empty()) {
    Caller caller{{.kind = Call::Kind::end}};
    block(lock, caller);
  }
  phase_ = Phase::over;
  wake_all();
  actors::Outcome outcome =
      std::exchange(outcome_, actors::Released{}).value_or(actors::Released{});
  if (auto* failed = std::get_if<actors::Failed>(&outcome)) {
    for (std::string& step : failed_steps_) {
      if (std::ranges::count(failed->steps, step) == 0) failed->steps.push_back(std::move(step));
    }
  }
  return hand_to_slot(std::move(outcome));
}

std::shared_ptr<const actors::Attempt> Journal::attempt() const {
  const Lock lock{mutex_};
  return attempt_;
}

std::optional<std::string> Journal::current_step() const {
  if (const Frame* frame = Frame::current(*this)) {
    if (frame->action() == nullptr) return std::nullopt;
    return std::string{frame->action()->step()};
  }
  const Lock lock{mutex_};
  if (action_frames_.empty()) return std::nullopt;
  const Frame& innermost = *action_frames_.back();
  const auto is_around = [&](const Frame* other) { return innermost.is_within(*other); };
  if (!std::ranges::all_of(action_frames_, is_around)) return std::nullopt;
  return std::string{innermost.step()};
}

bool Journal::set_progress(std::string_view text) {
  const Frame* frame = Frame::current(*this);
  Lock lock{mutex_};
  // An action never runs in a replay of itself, so what it reports is news.
  const bool held = record_.is_replaying() && (frame == nullptr || frame->action() == nullptr);
  if (held) progress_.hold(text);
  if (!held) progress_.set(text);
  const std::shared_ptr<actors::Attempt> attempt = attempt_;
  lock.unlock();
  if (held) {
    attempt->keep_alive();
  } else {
    attempt->progress(text);
  }
  return !held;
}

void Journal::write(std::string_view stream, std::string item, WriteMode mode) {
  namespace limits = runtime::limits;
  if (stream == runtime::log_stream)
    item.resize(runtime::clip(item, limits::log_item_bytes).size());
  runtime::Command command =
      runtime::WriteStream{first_attempt_->grant().token(), std::string{stream}};
  std::string& checked =
      std::get<runtime::WriteStream>(command).items.emplace_back(std::move(item));
  require_valid(command);

  const Frame* frame = Frame::current(*this);
  Lock lock{mutex_};
  // An unknown thread may belong to a running action. If so, a position could lose its write.
  const bool in_action = frame != nullptr ? frame->action() != nullptr : !action_frames_.empty();
  const bool positioned = mode == WriteMode::once && !in_action;
  // What a handler writes as it is unwound is no part of the replay.
  if (phase_ == Phase::over || (outcome_ && positioned)) return;
  writes_.add({std::string{stream}, std::move(checked)}, positioned);
  if (!writes_.empty() && !has_flusher_) start_flusher();
  if (!writes_.is_full()) return;
  Caller caller{{.kind = Call::Kind::flush}};
  block(lock, caller);
}

Journal::Claim::Claim(Journal& journal, std::string_view name, Entry::Kind kind)
    : journal_(journal), key_(TaskRecord::key(name, kind)) {
  Lock lock{journal_.mutex_};
  journal_.enter(lock);
  if (!journal_.claim(key_)) journal_.park_repeat(lock, name);
}

Journal::Claim::~Claim() {
  if (kept_) return;
  const Lock lock{journal_.mutex_};
  journal_.record_.release(key_);
}

Journal::Busy::Busy(Journal& journal, int count) : journal_(journal), count_(count) {
  journal_.add_busy(count);
}

Journal::Action::Action(Journal& journal) : journal_(journal) {
  if (const auto& wait = journal.services_->before_action) wait(*journal.first_attempt_);
  Frame* frame = Frame::current(journal);
  Lock lock{journal.mutex_};
  journal.enter(lock);
  if (frame != nullptr) {
    const bool is_first = frame->group_failed != nullptr && !std::exchange(frame->has_acted, true);
    if (!is_first && frame->is_cancelled()) journal.interrupt(lock);
    std::erase(journal.unsettled_, frame->branch());
  }
  // While this thread wakes up, another may have begun to suspend again.
  while (journal.phase_ != Phase::leased) {
    Caller caller{{.kind = Call::Kind::start}};
    journal.await_answer(lock, caller);
  }
  if (journal.attempt_->is_draining()) journal.set_outcome(actors::Released{});
  if (journal.outcome_) journal.interrupt(lock);
  busy_ = frame != nullptr && frame->is_busy() ? 0 : 1;
  journal.busy_ += busy_;
  ++journal.actions_;
  journal.wake_timekeeper();
}

Journal::Action::~Action() {
  const Lock lock{journal_.mutex_};
  journal_.busy_ -= busy_;
  --journal_.actions_;
  journal_.active_at_ = RealClock::now();
  journal_.wake_timekeeper();
}

std::string Journal::Action::run(std::string_view step, const std::function<std::string()>& work) {
  Frame frame{journal_, Frame::Kind::action, Frame::current(journal_), step};
  Lock lock{journal_.mutex_};
  journal_.action_frames_.push_back(&frame);
  lock.unlock();
  const auto leave = [&] {
    const Lock relocked{journal_.mutex_};
    std::erase(journal_.action_frames_, &frame);
  };
  try {
    std::string value = work();
    if (frame.check_end) frame.check_end();
    leave();
    return value;
  } catch (...) {
    leave();
    journal_.release_claims(frame);
    throw;
  }
}

void Journal::claim_for_good(std::string_view name, Entry::Kind kind) {
  const Lock lock{mutex_};
  claim(TaskRecord::key(name, kind));
}

std::optional<Journal::Entry> Journal::find(std::string_view name, Entry::Kind kind) {
  const Frame* frame = Frame::current(*this);
  const std::string key = TaskRecord::key(name, kind);
  Lock lock{mutex_};
  enter(lock);
  std::optional<Entry> entry = record_.take(key);
  // Any other kind is simply asked for again, and the shard answers from its record.
  const bool has_action = kind == Entry::Kind::step || kind == Entry::Kind::checkpoint;
  if (!entry && record_.needs_lookup(key) && has_action) entry = look_up(lock, name);
  failed_steps_.clear();  // The handler has dealt with them, in a replay too.
  if (!entry) return std::nullopt;
  if (auto conflict = TaskRecord::conflict(*entry, kind)) park(lock, std::move(*conflict));
  if (!is_answer(*entry)) return entry;
  // An earlier turn of the loop has used it, before the checkpoint that this run went on from.
  if (frame != nullptr && entry->order < frame->restored_from) park_repeat(lock, name);

  if (frame != nullptr && frame->branch() != nullptr && kind != Entry::Kind::child &&
      kind != Entry::Kind::undo) {
    Caller caller{
        {.kind = Call::Kind::replay, .stage = Call::Stage::answered, .entry = std::move(*entry)}};
    await_answer(lock, caller);
    entry = std::move(caller.entry);
  } else {
    note_delivered(*entry, frame);
  }
  fetch_value(lock, *entry);
  return entry;
}

Journal::Entry Journal::record_value(std::string_view name, std::string value,
                                     std::optional<runtime::Millis> took) {
  Caller caller{{.kind = Call::Kind::value,
                 .name = std::string{name},
                 .value = std::move(value),
                 .took = took}};
  return record(caller);
}

void Journal::record_checkpoint(std::string_view name, std::string value, Frame& loop) {
  Caller caller{
      {.kind = Call::Kind::checkpoint, .name = std::string{name}, .value = std::move(value)}};
  record(caller);
  const Lock lock{mutex_};
  loop.claims.clear();
}

Journal::Entry Journal::record_failure(std::string_view name, runtime::FailStep failure) {
  Caller caller{
      {.kind = Call::Kind::failure, .name = std::string{name}, .failure = std::move(failure)}};
  return record(caller);
}

Journal::Entry Journal::wait(runtime::WaitFor wait, std::optional<runtime::Millis> due) {
  Caller caller{{.kind = Call::Kind::wait, .name = wait.name, .wait = std::move(wait), .due = due}};
  Lock lock{mutex_};
  enter(lock);
  waiting_since_ = active_at_;
  await_answer(lock, caller);
  fetch_value(lock, caller.entry);
  return std::move(caller.entry);
}

std::vector<runtime::Reply> Journal::ask(std::vector<StepRequest> requests) {
  Lock lock{mutex_};
  enter(lock);
  return ask(lock, std::move(requests));
}

void Journal::release_claims(Frame& frame) {
  const Lock lock{mutex_};
  for (const std::string& key : std::exchange(frame.claims, {})) record_.release(key);
}

void Journal::require_running() {
  const Frame* frame = Frame::current(*this);
  Lock lock{mutex_};
  enter(lock);
  if (frame != nullptr && frame->is_cancelled()) interrupt(lock);
}

void Journal::park(std::string reason) {
  Lock lock{mutex_};
  park(lock, std::move(reason));
}

void Journal::release() {
  settle(actors::Released{});
  interrupt();
}

void Journal::interrupt() {
  Lock lock{mutex_};
  interrupt(lock);
}

std::uint32_t Journal::declare_version(std::uint32_t current) {
  Lock lock{mutex_};
  enter(lock);
  if (version_) return *version_;
  if (record_.has_claims()) park(lock, "version() must be called before any step");
  if (first_attempt_->grant().steps == 0) {
    agenda_.add_version(current);
    return version_.emplace(current);
  }
  std::optional<Entry> entry = record_.take(TaskRecord::key(version_step, Entry::Kind::step));
  if (!entry && record_.is_absent()) entry = look_up(lock, version_step);
  const auto recorded = runtime::parse_number(entry ? entry->value.value_or("") : "");
  return version_.emplace(static_cast<std::uint32_t>(recorded.value_or(0)));
}

std::optional<std::uint32_t> Journal::version() const {
  const Lock lock{mutex_};
  return version_;
}

void Journal::begin_group(Group& group) {
  Lock lock{mutex_};
  enter(lock);
  const Frame* parent = group.parent;
  if (parent != nullptr) std::erase(unsettled_, parent->branch());
  busy_ += static_cast<int>(group.unfinished) - (parent != nullptr && parent->is_busy() ? 1 : 0);
  starting_ += group.unfinished;
  mark_unsettled(nullptr, active_at_);
}

void Journal::begin_branch(const Frame* branch) {
  const Lock lock{mutex_};
  --starting_;
  mark_unsettled(branch, RealClock::now());
  wake_timekeeper();
}

void Journal::end_branch(Group& group, const Frame* branch, bool failed) {
  const Lock lock{mutex_};
  std::erase(unsettled_, branch);
  --busy_;
  active_at_ = RealClock::now();
  // The last one gives its place to the caller, so that the run is not quiet in between.
  if (--group.unfinished == 0 && group.parent != nullptr) {
    if (group.parent->is_busy()) ++busy_;
    mark_unsettled(group.parent->branch(), active_at_);
  }
  if (failed && !std::exchange(group.failed, true)) wake_all();
  wake_timekeeper();
}

void Journal::cancel(Group& group) {
  const Lock lock{mutex_};
  group.failed = true;
  wake_all();
}

void Journal::blame(std::string_view step) {
  const Lock lock{mutex_};
  // Of nested steps, it is the innermost.
  if (std::ranges::count(blamed_, std::current_exception(), &Blame::exception) > 0) return;
  if (blamed_.size() == most_blamed) blamed_.erase(blamed_.begin());
  blamed_.push_back({std::current_exception(), std::string{step}});
}

actors::Failed Journal::attribute(actors::Failed failed) const {
  const Lock lock{mutex_};
  const auto found = std::ranges::find(blamed_, std::current_exception(), &Blame::exception);
  if (found != blamed_.end()) failed.error.insert(0, "step " + in_quotes(found->step) + ": ");
  return failed;
}

void Journal::enter(Lock& lock) {
  notice_stop();
  const bool is_known = Frame::current(*this) != nullptr;
  if (went_cold_ && !is_known && interrupted_here.lock().get() != this) wake_for_late_call(lock);
  if (outcome_) interrupt(lock);
  active_at_ = RealClock::now();
  if (!is_known && handler_thread_ != std::this_thread::get_id()) {
    linger_ = std::max(linger_, linger_for_threads);
  }
}

void Journal::interrupt(Lock& lock) {
  interrupted_here = weak_from_this();
  const bool spins = outcome_ && ++interruptions_ > prompt_interruptions;
  const bool evicted = evicted_;
  lock.unlock();
  // Not by whoever evicts it, since the token's callbacks are this handler's code.
  if (evicted) first_attempt_->set_stop_token();
  if (spins) std::this_thread::sleep_for(slow_interruption);
  throw Interrupted{};
}

void Journal::park(Lock& lock, std::string reason) {
  set_outcome(actors::Failed{.error = std::move(reason), .park = true});
  interrupt(lock);
}

void Journal::park_repeat(Lock& lock, std::string_view name) {
  park(lock, "the name " + in_quotes(name) +
                 " is used twice; give each use a distinct name, or a scope of its own with "
                 "scope(prefix)");
}

bool Journal::claim(const std::string& key) {
  if (!record_.claim(key)) return false;
  const Frame* frame = Frame::current(*this);
  // An unknown thread may belong to a running action, which must then be able to run again.
  if (frame == nullptr && !action_frames_.empty()) frame = action_frames_.back();
  if (frame != nullptr && frame->retried() != nullptr) frame->retried()->claims.push_back(key);
  return true;
}

std::optional<Journal::Entry> Journal::look_up(Lock& lock, std::string_view name) {
  StepRequest request = runtime::GetStep{.name = std::string{name}};
  // Only a cluster that gives orders knows ShowStep.
  if (record_.has_orders())
    request = runtime::ShowStep{first_attempt_->grant().id, std::string{name}};
  runtime::Reply reply = std::move(ask(lock, {std::move(request)}).front());
  if (auto* entry = std::get_if<Entry>(&reply)) {
    if (entry->kind != Entry::Kind::undo) return std::move(*entry);
  }
  auto* value = std::get_if<runtime::StepValue>(&reply);
  if (value == nullptr) return std::nullopt;
  return Entry{
      .name = std::string{name}, .state = Entry::State::done, .value = std::move(value->bytes)};
}

void Journal::fetch_value(Lock& lock, Entry& entry) {
  if (entry.value || !has_value(entry)) return;
  std::optional<Entry> whole = look_up(lock, entry.name);
  if (!whole || !whole->value) {
    throw Error{ErrorCode::not_found, "the value of " + in_quotes(entry.name) + " is gone"};
  }
  record_.note_delivered_bytes(whole->value->size());
  entry.value = std::move(whole->value);
}

Journal::Entry Journal::record(Caller& caller) {
  Lock lock{mutex_};
  await_answer(lock, caller);
  return std::move(caller.entry);
}

std::vector<runtime::Reply> Journal::ask(Lock& lock, std::vector<StepRequest> requests) {
  Caller caller{{.kind = Call::Kind::requests, .requests = std::move(requests)}};
  await_answer(lock, caller);
  return std::move(caller.replies);
}

void Journal::note_delivered(const Entry& entry, const Frame* frame) {
  record_.note_delivered(entry);
  if (!is_answer(entry) || entry.kind == Entry::Kind::child || entry.kind == Entry::Kind::undo) {
    return;
  }
  progress_.note_answer();
  if (entry.state == Entry::State::failed) failed_steps_.push_back(entry.name);
  if (frame == nullptr || frame->action() == nullptr) writes_.note_answer(entry.order);
}

void Journal::add_busy(int count) {
  const Lock lock{mutex_};
  busy_ += count;
  wake_timekeeper();
}

void Journal::set_outcome(actors::Outcome outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  wake_all();
  if (on_settled_) on_settled_();
}

void Journal::end_with(actors::Outcome outcome) {
  if (phase_ == Phase::over) return;
  phase_ = Phase::over;
  outcome_.reset();
  set_outcome(std::move(outcome));
}

void Journal::notice_stop() {
  // An action that returned because of the stop token must not pass for done.
  if (phase_ == Phase::leased && attempt_->stop_reason()) end_with(actors::Released{});
}

bool Journal::settle_by(const runtime::Error& refusal) {
  using Code = runtime::ErrorCode;
  if (refusal.code == Code::conflict) {
    set_outcome(actors::Failed{.error = refusal.message, .park = true});
    return true;
  }
  const bool lease_has_ended = refusal.code == Code::suspended || refusal.code == Code::stale ||
                               refusal.code == Code::cancelled || refusal.code == Code::no_job;
  if (lease_has_ended) end_with(actors::Suspended{});
  return lease_has_ended;
}

}  // namespace muster::detail
