#pragma once

// A task's steps, waits and loops, on bytes. `Context` documents each.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "api/tasks/journal.hpp"

namespace muster::detail {

struct StepPolicy {
  std::optional<std::uint32_t> attempts;
  std::optional<runtime::Millis> backoff_min;
  std::optional<runtime::Millis> backoff_max;
  std::optional<runtime::NewJob> undo;
};

std::string run_step(Journal& journal, const std::string& name, const StepPolicy& policy,
                     const std::function<std::string()>& action);

void add_undo(Journal& journal, const std::string& name, runtime::NewJob job);

/// A sleep, an await, a first or a join. Returns its answer.
runtime::StepEntry wait_for(Journal& journal, runtime::WaitFor wait);

struct LoopBody {
  std::function<bool()> advance;
  std::function<std::string()> save;
  std::function<void(std::string_view)> restore;
};

void run_loop(Journal& journal, const std::string& name, std::uint32_t checkpoint_every,
              const LoopBody& body);

}  // namespace muster::detail
