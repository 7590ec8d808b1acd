#include "runtime/replication/replica/append_window.hpp"

namespace muster::runtime {
namespace {

// The entry that passes a limit on bytes still goes.
constexpr std::uint64_t append_window_bytes = 8 << 20;
constexpr LogIndex append_window_entries = 256;
/// The server syncs one message while the next arrives.
constexpr std::uint64_t append_bytes = 1 << 20;
/// One gap has the server reject all that was on its way. That goes on for a round trip after the
/// last of it has left.
constexpr Millis rejections_last{250};

}  // namespace

std::vector<SharedEntry> AppendWindow::take(const Log& log, LogIndex match, LogIndex last) {
  std::vector<SharedEntry> entries;
  const LogIndex previous = sent_ = position(match);
  while (sent_ < std::min(last, match + append_window_entries) &&
         log.bytes_between(match, sent_) < append_window_bytes &&
         log.bytes_between(previous, sent_) < append_bytes) {
    entries.push_back(log.at(++sent_));
  }
  return entries;
}

void AppendWindow::rejected(const Log& log, LogIndex match, Instant now) {
  if (now < patient_until_ && log.bytes_between(match, position(match)) > cheap_bytes) return;
  sent_ = match;
  underway(now);
}

void AppendWindow::underway(Instant now) { patient_until_ = now + rejections_last; }

}  // namespace muster::runtime
