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
/// With a thread for each actor none ever waits for one, so they may block.
class Relay {
 public:
  enum class Pace : std::uint8_t { brief, may_block };
  class Guest;

  /// An actor, as far as the relay knows it.
  class Member {
   public:
    Member(Relay& relay, Pace pace) : relay_(relay), pace_(pace) {}

    /// Has `step` called until that returns false.
    void schedule();

   protected:
    ~Member() = default;

   private:
    friend Guest;

    /// Handles a message or a few, and returns whether there are more.
    virtual bool step() = 0;

    Relay& relay_;
    Pace pace_;
  };

  explicit Relay(std::size_t threads);
  /// Its actors must have exited.
  ~Relay();
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  /// For a handler that has sent a message and has slow work ahead: the receiver starts now.
  static void keep_thread();

 private:
  class Runner;

  void run_on_another_thread(Member& member);

  std::mutex mutex_;
  std::deque<Member*> runnable_;
  std::vector<Runner*> resting_;  ///< The last to rest is woken first: its caches are the warmest.
  std::vector<std::unique_ptr<Runner>> runners_;
};

/// Offers the present thread to a relay. The first actor that the thread sends to from now on waits
/// for `serve`, if its pace is bearable, and so no other thread need be woken.
class Relay::Guest {
 public:
  explicit Guest(Pace bearable);
  /// Whoever still waits gets one of the relay's threads.
  ~Guest();
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;

  /// Runs that actor, and those that it passes the thread on to, for a few messages or until the
  /// thread `is_wanted` back. The caller must hold no lock that they, or a call's `done`, may take.
  void serve(const std::function<bool()>& is_wanted = nullptr);

 private:
  friend Relay;

  bool accept(Member& member);
  void step();
  void hand_over();

  Pace bearable_;
  Guest* outer_;
  Relay* relay_ = nullptr;
  Member* next_ = nullptr;
};

}  // namespace muster::actors
