#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>

#include "api/tasks/journal.hpp"
#include "cli/worker/command_output.hpp"

namespace muster::cli {

/// Puts a command's standard error into its job's log, line by line. Thread-safe. Its functions
/// block while the journal has too much that is unsent, and so in the end does the command.
///
/// What comes through the pipe is the script's own, and a replay prints it again. The journal drops
/// such repeats by their position among the steps. What a step's command prints comes by another
/// way, and is always new.
class CommandLog {
 public:
  /// The lines of one run of a step's command.
  class OfStep {
   public:
    explicit OfStep(CommandLog& log) : log_(log) {}
    void add(std::string_view bytes);
    /// Logs a last line that has no line break.
    void finish();

   private:
    CommandLog& log_;
    std::string unfinished_;
  };

  /// It alone reads the `streams`' errors.
  CommandLog(detail::Journal& journal, CommandOutput& streams)
      : journal_(journal), streams_(streams) {}

  /// Takes what is in the pipe, and says whether anything was. Call it before the script is given
  /// an answer, so that what it has printed until then keeps its position.
  bool catch_up();
  /// The command has ended. Logs the rest, and returns why it has failed, if it has.
  std::string finish(const supervisors::ProcessExit& exit);

  [[nodiscard]] std::uint64_t pipe_inode() const { return inode_of(streams_.errors.ours); }

 private:
  /// Leaves in `text` the start of a line that has not ended.
  void write_lines(std::string& text, detail::WriteMode mode);

  detail::Journal& journal_;
  CommandOutput& streams_;
  std::mutex mutex_;
  std::string unfinished_;
};

}  // namespace muster::cli
