#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/input/input.hpp"

namespace muster::cli {

/// The lines of an input, as they come.
class Lines {
 public:
  Lines(const std::string& path, std::size_t longest) : input_(path), longest_(longest) {}

  /// From one to 1,000, without line endings or byte order marks, or nothing at the end. It blocks
  /// only while it has none. Throws a `Failure` for a line that is too long.
  std::optional<std::vector<std::string>> next();

 private:
  void require_length(std::size_t bytes) const;

  Input input_;
  const std::size_t longest_;
  std::string pending_;
  bool begun_ = false;
  bool ended_ = false;
};

}  // namespace muster::cli
