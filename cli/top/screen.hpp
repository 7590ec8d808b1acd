#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace muster::cli {

/// The whole terminal. It is put back as it was when this is destroyed, when a signal ends the
/// process, and while Ctrl-Z has stopped it. Only one may exist at a time, and other threads
/// must block signals.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  struct Row {
    std::string text;  ///< Safe for a terminal.
    bool heading = false;
  };

  /// Cuts the lines to the screen's size, and writes nothing if it already shows them.
  void draw(const std::vector<Row>& lines);
  /// Waits at most so long for keys. Returns nothing once the terminal is gone.
  static std::optional<std::string> read_keys(std::chrono::milliseconds within);

 private:
  std::string shown_;
};

}  // namespace muster::cli
