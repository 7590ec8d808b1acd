#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace archive {

/// Sends Muster's log to standard error: its errors, or if `verbose`, crashes and restarts too.
void set_up_log(bool verbose);

/// A bar on a terminal, and anywhere else a line for each tenth of the way.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(std::uint64_t total) : total_(total) {}
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(std::uint64_t done);

 private:
  std::uint64_t total_;
  std::optional<std::uint64_t> shown_tenths_;
};

/// "1 file", "2 files".
std::string count_of(std::uint64_t count, const char* noun);
/// "1.5 MB".
std::string size_of(std::uint64_t bytes);

}  // namespace archive
