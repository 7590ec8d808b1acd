#pragma once

// What a script's subcommands and its `muster work` say to each other. A subcommand sends a
// `Request`, and the worker ends each with `Done`, `Refused` or `Interrupted`. In between:
//
//   step   <- RunCommand, -> Errors..., -> CommandEnded; again for each retry
//   map    <- NextItems, -> MapItems; until one has no items. Then as for a join
//   join   <- Joined...
//
// The program's file may be replaced under a running worker, so these types change only as the
// runtime's encoding allows.

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/model/tasks/journal.hpp"

namespace muster::cli {

namespace to_worker {

struct RunStep {
  std::optional<std::uint32_t> attempts;
  std::optional<runtime::Millis> backoff_min;
  std::optional<runtime::Millis> backoff_max;
};
struct ReadCheckpoint {};
struct SetProgress {
  std::string text;
};
struct WriteItems {
  std::vector<std::string> items;
};

struct Request {
  std::string within;  ///< The step whose command sends it, if any.
  std::string name;    ///< Of the step, or of the stream.
  std::variant<RunStep, runtime::WaitFor, ReadCheckpoint, runtime::SetStep, SetProgress, WriteItems,
               runtime::Spawn, runtime::Undo, runtime::Join, runtime::MapItems>
      call;
};

/// Some of what a step's command has written to the job's standard error.
struct Errors {
  std::string bytes;
};
struct CommandEnded {
  std::string output;
  std::string error;       ///< Empty if it has succeeded.
  bool can_repeat = true;  ///< Another run would get the same standard input.
};

}  // namespace to_worker

namespace from_worker {

struct Done {
  /// Of a step, it is `done`; `failed`, with the last error; or `open`, after a failure that is not
  /// recorded. A checkpoint and a child have only a value.
  runtime::StepEntry entry;
};
struct Refused {
  std::string why;
};
/// This run of the script is over.
struct Interrupted {};
struct RunCommand {
  std::uint64_t errors_inode = 0;  ///< Of the pipe that is the job's standard error.
};
struct NextItems {};

}  // namespace from_worker

using ToWorker =
    std::variant<to_worker::Request, to_worker::Errors, to_worker::CommandEnded, runtime::MapItems>;
using FromWorker = std::variant<from_worker::Done, from_worker::Refused, from_worker::Interrupted,
                                from_worker::RunCommand, from_worker::NextItems, runtime::Joined>;

}  // namespace muster::cli
