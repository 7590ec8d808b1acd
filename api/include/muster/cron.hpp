#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "muster/job.hpp"

namespace muster {

/// What a time does while the schedule's previous job is unfinished.
enum class Overlap { allow, skip };

/// Which of the times that were missed, as in an outage, still fire.
enum class CatchUp { last, none, all };

struct CronOptions {
  std::string zone = "UTC";  ///< Such as "Europe/Berlin".
  Overlap overlap = Overlap::allow;
  CatchUp catch_up = CatchUp::last;
  JobOptions job{};  ///< Of each job that it adds.
};

struct ScheduleInfo {
  std::string name;
  std::string expression;
  std::string queue;
  std::string zone;
  Overlap overlap{};
  CatchUp catch_up{};
  /// In seconds, since the system clock's own unit cannot hold every year.
  std::optional<std::chrono::sys_seconds> next;
  std::optional<std::chrono::sys_seconds> last;
  std::uint64_t fired = 0;       ///< Times that added a job.
  std::uint64_t skipped = 0;     ///< Times that did not.
  std::uint64_t overlapped = 0;  ///< Those of them that found the previous job unfinished.
  std::string error;             ///< Why it cannot fire at present.
  bool paused = false;
  JobOptions job;  ///< Of each job that it adds.
};

/// The schedules of a node's cluster, from `Node::cron`. Thread-safe and cheap to copy. Failures
/// are thrown as `Error`.
class Cron {
 public:
  /// Adds a job at each time of `expression`, once in the whole cluster, until the schedule is
  /// removed. It replaces the schedule of that name, and setting the same again loses no time and
  /// repeats none, so a program may do it at each start.
  template <class T>
  void set(std::string_view name, std::string_view expression, std::string_view queue,
           const T& body, const CronOptions& options = {}) const {
    set_encoded(name, expression, queue, encode(body), options);
  }

  /// Its jobs stay. False if there was no such schedule.
  bool remove(std::string_view name) const;

  /// Adds its job now, even while it is paused. That is none of its times, and counts nowhere.
  /// Throws `not_found` if there is no such schedule.
  Job run(std::string_view name) const;

  // The times in between neither fire nor count as missed. False if there is no such schedule.
  bool pause(std::string_view name) const;
  bool resume(std::string_view name) const;

  /// By name.
  [[nodiscard]] std::vector<ScheduleInfo> list() const;

  /// The first times of an expression after `after`: at most 1,000.
  [[nodiscard]] static std::vector<std::chrono::sys_seconds> next(
      std::string_view expression, std::string_view zone,
      std::chrono::system_clock::time_point after, std::uint32_t count = 1);

 private:
  friend class Node;
  explicit Cron(std::shared_ptr<detail::Client> client) : client_(std::move(client)) {}

  void set_encoded(std::string_view name, std::string_view expression, std::string_view queue,
                   std::string body, const CronOptions& options) const;

  std::shared_ptr<detail::Client> client_;
};

}  // namespace muster
