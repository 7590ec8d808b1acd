#pragma once

// The fixture for tests of tasks, on a virtual clock.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <muster/muster.hpp>
#include <mutex>

#include "tests/actors/pool/waiting.hpp"
#include "tests/api/errors.hpp"

namespace muster::tests {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Tasks : public testing::Test {
 protected:
  void note(const std::string& what) {
    const std::lock_guard lock{mutex_};
    noted_.push_back(what);
  }

  /// What has been noted since the last call, once nothing more can run.
  std::vector<std::string> ran() {
    node_.drain();
    const std::lock_guard lock{mutex_};
    return std::exchange(noted_, {});
  }

  /// A step that is noted, and whose value is its name.
  std::string noted_step(const Context& job, const std::string& name,
                         const StepOptions& options = {}) {
    return job.step(name, options, [&] {
      note(name);
      return name;
    });
  }

  Job start(std::function<void(Context&)> task, const JobOptions& options = {}) {
    node_.work<int>("tasks", pool_, [task = std::move(task)](Context& job, int) { task(job); });
    return node_.add("tasks", 0, options);
  }

  /// The handler is then unwound at each wait, and starts from the top, as after a deploy.
  void keep_nothing_warm() { pool_.max_warm = 0; }

  /// Children that double a number, die of a negative one, and wait for a signal on zero.
  void work_children() {
    node_.work<int>("children", {.concurrency = 4}, [](Context& job, int number) {
      if (number < 0) throw Fatal{"negative"};
      if (number == 0) job.await("go");
      return 2 * number;
    });
  }

  void work_undos() {
    node_.work<std::string>("undos", [this](const std::string& what) { note("undo " + what); });
  }

  Job only_child(Status status) {
    node_.drain();
    return node_.find(node_.jobs("children", {.status = status}).at(0).id).value();
  }

  std::mutex mutex_;
  std::vector<std::string> noted_;
  std::atomic<int> version_ = 1;
  WorkOptions pool_;
  TestNode node_;
};

/// For what must hold whether or not a handler stays in memory while it waits.
class WarmOrCold : public Tasks, public testing::WithParamInterface<bool> {
 protected:
  WarmOrCold() {
    if (!GetParam()) keep_nothing_warm();
  }
};

}  // namespace muster::tests
