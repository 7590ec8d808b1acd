#pragma once

#include <optional>

#include "runtime/replication/actions.hpp"
#include "tests/runtime/simulation/world.hpp"

namespace muster::simulation {

inline constexpr WallTime first_day{500'000h};

/// What the actors of one node share: its clocks, and whether it is frozen.
struct Process {
  World& world;
  NodeId id = 0;
  Micros booted{0};  ///< The monotonic clock's reading when the world began.
  Micros wall_skew{0};
  Micros wall_error{0};  ///< Far more than any skew, and on one node at a time.
  Micros paused_until{0};

  [[nodiscard]] Now now() const {
    return {Instant{booted + world.now()}, first_day + wall_skew + wall_error + world.now()};
  }
};

/// Stands in for an actor that takes note of what comes, and then settles all of it at once.
class Actor {
 public:
  explicit Actor(Process& process, std::function<void()> settle = {})
      : process_(process), settle_(std::move(settle)) {}

  /// Runs `work` later, unless the actor is killed first. A pause of its process holds it back.
  template <class Work>
  void after(Micros delay, Work work) {
    process_.world.after(delay, [this, life = life_, work = std::move(work)]() mutable {
      if (life == life_) run(std::move(work));
    });
  }

  template <class Work>
  void run(Work work) {
    const Micros frozen_for = process_.paused_until - process_.world.now();
    frozen_for > 0us ? after(frozen_for, std::move(work)) : work();
  }

  void settle_soon() {
    if (std::exchange(settle_queued_, true)) return;
    after(process_.world.between(10us, 300us), [this] {
      settle_queued_ = false;
      settle_();
    });
  }

  void settle_by(std::optional<Instant> deadline) {
    const Instant now = process_.now().instant;
    const bool due = deadline && *deadline <= now;
    spins_ = due ? spins_ + 1 : 0;
    require(spins_ < 100, "n{} spins on a deadline that has passed", process_.id);
    if (due) return settle_soon();
    if (!deadline || (alarm_ && *alarm_ <= *deadline)) return;
    alarm_ = deadline;
    after(*deadline - now, [this, deadline] {
      if (alarm_ != deadline) return;
      alarm_.reset();
      settle_();
    });
  }

  /// Whatever was on its way to the actor is lost.
  void kill() {
    ++life_;
    settle_queued_ = false;
    alarm_.reset();
  }
  [[nodiscard]] std::uint64_t life() const { return life_; }

 private:
  Process& process_;
  std::function<void()> settle_;
  std::uint64_t life_ = 0;
  bool settle_queued_ = false;
  std::optional<Instant> alarm_;
  int spins_ = 0;
};

}  // namespace muster::simulation
