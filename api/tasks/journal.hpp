#pragma once

// A journal is one run of a handler, from its top, as its task's shard sees it.
//
// It has no thread of its own. A thread that makes a call puts it on the agenda and blocks, and
// whichever blocked thread finds something to send sends it, for all of them. So a lone step goes
// out on its caller's thread, and steps that end together share an exchange.
//
// The run is *quiet* when no action or branch is running, and all that is on the agenda waits. It
// then suspends the task. The threads stay blocked if the pool has room to keep the handler warm,
// and are unwound otherwise.
//
// When the run cannot go on, its outcome is settled first, and only then is `Interrupted` thrown.
// So it does not matter what the handler does with the exception.
//
//   journal.cpp           the calls, and the end of a run
//   journal_sending.cpp   blocking, sending, and delivering answers in order
//   journal_warm.cpp      suspending, resuming and evicting

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "actors/pool/worker.hpp"
#include "api/tasks/agenda.hpp"
#include "api/tasks/frame.hpp"
#include "api/tasks/late_calls.hpp"
#include "api/tasks/progress.hpp"
#include "api/tasks/task_record.hpp"
#include "api/tasks/warm_handlers.hpp"
#include "api/tasks/write_buffer.hpp"

namespace muster::detail {

enum class WriteMode : std::uint8_t {
  once,   ///< Unless it is made inside an action, a replay does not store it again.
  plain,  ///< It is stored each time.
};

/// What the journals of one pool share.
struct TaskServices {
  /// Keeps no handler warm.
  explicit TaskServices(StepLink to_shard) : TaskServices(std::move(to_shard), {}, {}) {}
  /// The pool must fetch `with_record`, as that keeper.
  TaskServices(StepLink to_shard, runtime::Keeper as, WarmHandlers::Limits limits)
      : link(std::move(to_shard)), keeper(as), warm(limits) {}

  const StepLink link;
  const runtime::Keeper keeper;
  WarmHandlers warm;
  LateCalls late_calls;
  /// If set, it may block until the attempt is sure of its lease, or is stopped.
  std::function<void(const actors::Attempt&)> before_action;
};

/// Thread-safe. Make it with `std::make_shared`, or leave that to `serve`.
class Journal : public std::enable_shared_from_this<Journal> {
 public:
  using Entry = runtime::StepEntry;

  /// `on_settled` is called, under the lock, once the run has its outcome.
  Journal(actors::Attempt& attempt, std::shared_ptr<TaskServices> services,
          std::function<void()> on_settled = {});

  // For the worker.

  /// A whole attempt. Unless its handler is warm, `run` gets a new journal, and must settle it.
  [[nodiscard]] static actors::Outcome serve(actors::Attempt& attempt,
                                             const std::shared_ptr<TaskServices>& services,
                                             const std::function<void(Journal&)>& run);
  /// If the attempt's handler is warm, lets it go on, and blocks until it ends or waits again.
  [[nodiscard]] static std::optional<actors::Outcome> resume(TaskServices& services,
                                                             actors::Attempt& attempt);
  /// The handler runs on this thread, and not on the one that made the journal.
  void bind_to_this_thread();
  /// False if that has settled the run, and the handler need not start.
  [[nodiscard]] bool load_record();
  /// The first outcome stands. No action starts after it, and waits are interrupted.
  void settle(actors::Outcome outcome);
  /// Of a run that is settled: blocks until its writes are stored and, unless it has succeeded, its
  /// running actions recorded. Call it once, and if handlers are kept warm, on the slot's thread.
  [[nodiscard]] actors::Outcome wind_up();
  /// Unwinds a handler that is warm.
  void evict();

  // For the handler.

  [[nodiscard]] const std::string& id() const { return id_; }
  /// The attempt that the run began in. Its stop token follows the later ones.
  [[nodiscard]] const actors::Attempt& first_attempt() const { return *first_attempt_; }
  [[nodiscard]] std::shared_ptr<const actors::Attempt> attempt() const;
  /// The step whose action is calling. Threads that an action starts count as inside it, as long
  /// as no other action runs beside it.
  [[nodiscard]] std::optional<std::string> current_step() const;

  /// False if the text is held back, since a replay reports it.
  bool set_progress(std::string_view text);
  /// Blocks while 4 MiB are unsent. It does nothing once the run has ended.
  void write(std::string_view stream, std::string item, WriteMode mode = WriteMode::once);

  // For steps.hpp, children.hpp and branches.hpp. These throw `Interrupted`, or a refusal as
  // `Error`.

  /// A name that is in use. Unless it is kept, it is free again at the end of its scope.
  class Claim {
   public:
    /// Parks the task if this run has used the name.
    Claim(Journal& journal, std::string_view name, Entry::Kind kind);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    void keep() { kept_ = true; }

   private:
    Journal& journal_;
    const std::string key_;
    bool kept_ = false;
  };

  /// Keeps the run from being quiet while it lives. Any thread may make and destroy it.
  class Busy {
   public:
    explicit Busy(Journal& journal) : Busy(journal, 1) {}
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { journal_.add_busy(-count_); }

   protected:
    Busy(Journal& journal, int count);

   private:
    Journal& journal_;
    const int count_;
  };

  /// The opposite, for an action that only waits for its branches: it does not count meanwhile.
  class Idle : Busy {
   public:
    explicit Idle(Journal& journal) : Busy(journal, -1) {}
  };

  /// An action, from before it starts until its result is recorded. It starts only under a lease,
  /// and hands the task back instead if the worker is draining.
  class Action {
   public:
    explicit Action(Journal& journal);
    Action(const Action&) = delete;
    Action& operator=(const Action&) = delete;
    ~Action();

    /// Calls `work` in a frame of that step. If it throws, the names that it has used are free.
    std::string run(std::string_view step, const std::function<std::string()>& work);

   private:
    Journal& journal_;
    int busy_ = 0;
  };

  /// Uses a name, whether or not this run has before.
  void claim_for_good(std::string_view name, Entry::Kind kind);
  /// The entry that is recorded, with its whole value. It is given only once.
  [[nodiscard]] std::optional<Entry> find(std::string_view name, Entry::Kind kind);
  Entry record_value(std::string_view name, std::string value,
                     std::optional<runtime::Millis> took = std::nullopt);
  /// The names that the `loop` has used until now are behind it for good.
  void record_checkpoint(std::string_view name, std::string value, Frame& loop);
  Entry record_failure(std::string_view name, runtime::FailStep failure);
  /// `due` is that of the entry that is open.
  Entry wait(runtime::WaitFor wait, std::optional<runtime::Millis> due);
  /// In one round trip. It fills in their token.
  std::vector<runtime::Reply> ask(std::vector<StepRequest> requests);
  /// Frees the names that an action or a loop has used, since it may be run again.
  void release_claims(Frame& frame);

  /// Between a loop's turns.
  void require_running();
  [[nodiscard]] bool is_draining() const { return attempt()->is_draining(); }
  /// The task waits for an operator to redrive it.
  [[noreturn]] void park(std::string reason);
  /// Hands the task back, to go on elsewhere.
  [[noreturn]] void release();
  [[noreturn]] void interrupt();

  /// See `Context::version`.
  std::uint32_t declare_version(std::uint32_t current);
  [[nodiscard]] std::optional<std::uint32_t> version() const;

  /// The branches of one `all`, which their caller waits for.
  struct Group {
    Frame* parent = nullptr;
    std::size_t unfinished = 0;
    bool failed = false;
  };
  void begin_group(Group& group);
  void begin_branch(const Frame* branch);
  void end_branch(Group& group, const Frame* branch, bool failed);
  /// Ends its branches at their next wait or new step, as if one had thrown.
  void cancel(Group& group);

  /// The exception that is being handled came from this step's action. It may yet be caught, so it
  /// counts only if it leaves the handler.
  void blame(std::string_view step);
  /// Names in `failed` the step that the exception being handled came from, if any.
  [[nodiscard]] actors::Failed attribute(actors::Failed failed) const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  using RealClock = std::chrono::steady_clock;
  using Time = RealClock::time_point;

  enum class Phase : std::uint8_t {
    leased,
    suspending,  ///< An exchange is under way that may end the lease.
    warm,        ///< The task waits, and the handler with it.
    over,        ///< Nothing more can be stored.
  };

  /// A call, and the thread that is blocked on it.
  struct Caller : Call {
    Frame* frame = nullptr;
    bool woken = false;
    std::condition_variable_any changed;

    /// Whether its thread, which is otherwise busy, does not count while it is blocked.
    [[nodiscard]] bool rests() const {
      return kind == Kind::wait && frame != nullptr && frame->is_busy();
    }
    void wake() {
      if (!std::exchange(woken, true)) changed.notify_one();
    }
  };

  struct Blame {
    std::exception_ptr exception;
    std::string step;
  };

  // journal.cpp

  /// Every call starts here.
  void enter(Lock& lock);
  [[noreturn]] void interrupt(Lock& lock);
  [[noreturn]] void park(Lock& lock, std::string reason);
  [[noreturn]] void park_repeat(Lock& lock, std::string_view name);
  bool claim(const std::string& key);
  [[nodiscard]] std::optional<Entry> look_up(Lock& lock, std::string_view name);
  void fetch_value(Lock& lock, Entry& entry);
  Entry record(Caller& caller);
  std::vector<runtime::Reply> ask(Lock& lock, std::vector<StepRequest> requests);
  void note_delivered(const Entry& entry, const Frame* frame);
  void add_busy(int count);
  void set_outcome(actors::Outcome outcome);
  /// The lease is gone, or going, so this outcome replaces any other.
  void end_with(actors::Outcome outcome);
  void notice_stop();
  /// True if the refusal has settled the run.
  bool settle_by(const runtime::Error& refusal);

  // journal_sending.cpp

  /// Blocks until the call is done. False if it has to give up.
  bool block(Lock& lock, Caller& caller);
  /// The same, but throws unless it has an answer.
  void await_answer(Lock& lock, Caller& caller);
  [[nodiscard]] bool must_give_up(const Caller& caller) const;
  void sleep(Lock& lock, Caller& caller, Time now);
  [[nodiscard]] Time next_deadline(Time now) const;
  void deliver(Time now);
  [[nodiscard]] bool needs_no_turn(const Caller& caller) const;
  void hand_over(Caller& caller, Time now);
  /// The branch runs its own code, and should come to its next call before the next answer.
  void mark_unsettled(const Frame* branch, Time now);
  [[nodiscard]] bool is_settled(Time now) const;
  /// False if there is nothing to send.
  bool send_next(Lock& lock, Time now);
  void send_requests(Lock& lock, Call& call);
  void send_exchange(Lock& lock, runtime::Exchange unsent);
  void exchanged(runtime::Exchange& exchange, runtime::Exchanged reply);
  void exchange_refused(runtime::Exchange& exchange, const runtime::Error& refusal);
  /// Unlocks meanwhile.
  std::vector<runtime::Reply> transmit(Lock& lock, std::vector<StepRequest>& requests);
  /// Starts a thread that sends the writes, in case no call comes soon to take them along.
  void start_flusher();
  void flush();
  /// Wakes the oldest blocked thread, which keeps the time for all.
  void wake_timekeeper();
  void wake_all();

  // journal_warm.cpp

  void begin_suspending(runtime::Exchange& exchange);
  void end_suspending(Lock& lock, bool suspended);
  [[nodiscard]] bool leave_slot();
  /// Unwinds the handler of a task that waits.
  void drop_from_memory();
  /// While it is warm. False if there is nothing to do.
  bool tend_warm(Lock& lock, Time now);
  /// Makes the task ready, for a call that came after its handler had gone cold.
  void wake_for_late_call(Lock& lock);
  std::optional<actors::Outcome> go_on(actors::Attempt& attempt);
  /// Gives the outcome to the slot that waits for it, if this thread is no longer a slot's.
  actors::Outcome hand_to_slot(actors::Outcome outcome);

  const std::shared_ptr<actors::Attempt> first_attempt_;
  const std::shared_ptr<TaskServices> services_;
  const std::function<void()> on_settled_;
  const std::string id_;

  mutable std::mutex mutex_;
  std::shared_ptr<actors::Attempt> attempt_ = first_attempt_;
  Phase phase_ = Phase::leased;
  std::optional<actors::Outcome> outcome_;
  std::uint32_t interruptions_ = 0;

  TaskRecord record_;
  Agenda agenda_;
  WriteBuffer writes_;
  Progress progress_;
  std::optional<std::uint32_t> version_;
  std::vector<std::string> failed_steps_;  ///< Delivered since the last call.
  std::vector<Blame> blamed_;

  // Who is running.
  int busy_ = 0;     ///< Actions and branches that are not blocked in a wait.
  int actions_ = 0;  ///< That have started and are not yet recorded.
  std::vector<Frame*> action_frames_;
  std::vector<const Frame*> unsettled_;
  std::size_t starting_ = 0;  ///< Branches whose threads have yet to run.
  Time settled_by_;           ///< Neither is waited for after this.
  std::thread::id handler_thread_ = std::this_thread::get_id();
  runtime::Millis linger_{0};  ///< How long it must be quiet, since unknown threads may come.
  Time active_at_;

  // Sending.
  bool sending_ = false;
  bool sends_apart_ = false;  ///< An exchange was refused, and it is not known for which part.
  bool has_flusher_ = false;
  std::uint64_t exchanges_ = 0;  ///< Under this lease.
  Time flush_at_;
  Time poll_at_;
  Time waiting_since_;

  // Staying warm.
  bool may_stay_ = false;  ///< While it is suspending.
  bool wake_sent_ = false;
  bool evicted_ = false;
  bool went_cold_ = false;  ///< It was unwound at a wait, and no late call has woken the task.
  Time quiet_since_;
  Time evict_at_;
  std::condition_variable suspending_ended_;
  std::optional<std::promise<actors::Outcome>> slot_;  ///< That has resumed it.
  std::shared_ptr<const void> leaving_;
};

}  // namespace muster::detail
