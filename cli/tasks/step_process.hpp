#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::cli {

struct StepOutcome {
  int code = 0;  ///< As a shell has it: 128 more than the number of a signal.
  std::string output;
  std::string error;         ///< Unless `code` is 0: how it ended, and the end of standard error.
  bool interrupted = false;  ///< This process was asked to stop meanwhile.
};

/// Takes a command's standard error as it comes.
using ErrorSink = std::function<void(std::string)>;

/// Runs the command of `muster step`, with `variables`, each NAME=VALUE, added to its environment.
/// It shares this process's group, standard input and, without `errors`, standard error, so that it
/// is to the job as if the script had run it itself. Too much output kills it.
StepOutcome run_step_process(const std::vector<std::string>& argv,
                             const std::vector<std::string>& variables, ErrorSink errors = {});

/// The `code` of the outcome that has this `error`.
int exit_code_in(std::string_view error);

}  // namespace muster::cli
