#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace muster::actors {

/// The threads of the actors that every command passes through: router, replica, storage and back.
///
/// Waking a thread costs more than any of those steps. So an actor that sends its message and has
/// nothing more to do passes its thread on to the receiver, and a command goes all the way round on
/// one. An actor with more to do keeps its thread, and the receiver gets another.
///
/// There are as many threads as actors, so an actor that blocks holds up no other.
class Executor {
 public:
  /// What an actor's handlers do.
  enum class Work : std::uint8_t { brief, may_block };
  class LentThread;

  /// An actor, as far as the executor knows it.
  class Runnable {
   public:
    Runnable(Executor& executor, Work work) : executor_(executor), work_(work) {}

    /// Has `step` called until that returns false.
    void schedule();

   protected:
    ~Runnable() = default;

   private:
    friend LentThread;

    /// Handles a message or a few, and returns whether there are more.
    virtual bool step() = 0;

    Executor& executor_;
    Work work_;
  };

  explicit Executor(std::size_t threads);
  /// Its actors must have exited.
  ~Executor();
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;

  /// Makes up for a thread that an actor does not give back. One caller at a time. Throws
  /// `std::system_error`.
  void add_thread();
  /// The next thread that looks for work ends instead.
  void remove_thread();

  /// For a handler that has sent a message and has slow work ahead: the receiver starts now.
  static void keep_thread();

 private:
  class OwnThread;

  void run_on_another_thread(Runnable& actor);

  std::mutex mutex_;
  std::deque<Runnable*> runnable_;
  std::vector<OwnThread*> idle_;  ///< The latest is woken first: its caches are the warmest.
  std::size_t surplus_ = 0;
  std::vector<std::unique_ptr<OwnThread>> threads_;
};

/// Lends the calling thread to an executor, which saves waking one of its own. The first actor that
/// the thread sends to from now on is held for `run`, unless its work is slower than is `accepted`.
class Executor::LentThread {
 public:
  explicit LentThread(Work accepted);
  /// An actor that is still held gets one of the executor's threads.
  ~LentThread();
  LentThread(const LentThread&) = delete;
  LentThread& operator=(const LentThread&) = delete;

  /// Runs that actor, and those that it passes the thread on to, for a few messages or until the
  /// thread `is_wanted` back. The caller must hold no lock that they, or a call's `done`, may take.
  void run(const std::function<bool()>& is_wanted = nullptr);

 private:
  friend Executor;

  bool accept(Runnable& actor);
  void step();
  void hand_over();

  Work accepted_;
  LentThread* outer_;
  Executor* executor_ = nullptr;
  Runnable* next_ = nullptr;
};

}  // namespace muster::actors
