#include "cli/worker/command_log.hpp"

#include "runtime/model/tasks/stream.hpp"

namespace muster::cli {

using detail::WriteMode;

void CommandLog::OfStep::add(std::string_view bytes) {
  const std::lock_guard lock{log_.mutex_};
  log_.streams_.keep_errors(bytes);
  log_.write_lines(unfinished_.append(bytes), WriteMode::plain);
}

void CommandLog::OfStep::finish() {
  if (!unfinished_.empty()) log_.write_lines(unfinished_ += '\n', WriteMode::plain);
}

bool CommandLog::catch_up() {
  const std::lock_guard lock{mutex_};
  const std::string piece = streams_.read_errors();  // A pipe holds no more than one read takes.
  if (!piece.empty()) write_lines(unfinished_ += piece, WriteMode::once);
  return !piece.empty();
}

std::string CommandLog::finish(const supervisors::ProcessExit& exit) {
  while (catch_up()) {
  }
  const std::lock_guard lock{mutex_};
  if (!unfinished_.empty()) write_lines(unfinished_ += '\n', WriteMode::once);
  return streams_.explain(exit);
}

void CommandLog::write_lines(std::string& text, WriteMode mode) {
  constexpr std::size_t longest = runtime::limits::log_item_bytes;
  // It tells the journal that these lines belong to no step, even while one is running.
  const detail::Frame outside{journal_, detail::Frame::Kind::branch, nullptr};
  std::string_view rest = text;
  for (;;) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    if (line.size() > longest) {
      line = runtime::clip(line, longest);
      rest.remove_prefix(line.size());
    } else if (line.size() < rest.size()) {
      rest.remove_prefix(line.size() + 1);
      if (line.ends_with('\r')) line.remove_suffix(1);
    } else {
      break;
    }
    journal_.write(runtime::log_stream, std::string{line}, mode);
  }
  text.erase(0, text.size() - rest.size());
}

}  // namespace muster::cli
