#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "supervisors/process/descriptor.hpp"

namespace muster::supervisors {

/// A stream between this process and a child. Close `theirs` once the child has its copy, or else
/// the end of the stream will never show.
struct Pipe {
  enum class Flow : std::uint8_t {
    to_child,    ///< Our end does not block.
    from_child,  ///< Our end does not block.
    both_ways    ///< A socket, whose ends both block.
  };

  [[nodiscard]] std::error_code open(Flow flow);

  /// Appends what has come, and says whether anything had. Closes `ours` at the end.
  bool read_into(std::string& bytes);
  /// Takes from `bytes` what fits, and closes `ours` after the last. A child need not read its
  /// input, so a refusal is no fault.
  void write_from(std::string_view& bytes);

  Descriptor ours;
  Descriptor theirs;
};

}  // namespace muster::supervisors
