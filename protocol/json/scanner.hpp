#pragma once

// Checks JSON and cuts it into values. Neither builds a tree, so a deep or a large document costs
// no memory, and each value keeps its bytes.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::protocol {

enum class JsonSyntax : std::uint8_t { one_value, object_with_comments };

struct SyntaxFault {
  enum class Kind : std::uint8_t { parser, nul, no_object };

  Kind kind{};
  std::size_t offset = 0;
  std::string message;  ///< It may quote the text, and is not safe for a terminal.
};

/// Why nlohmann_json refuses the text, if it does.
std::optional<SyntaxFault> find_syntax_fault(std::string_view text,
                                             JsonSyntax syntax = JsonSyntax::one_value);

/// JSON allows half a surrogate pair, which JavaScript writes for a string that was cut, and a
/// number of any size. nlohmann_json refuses both, so this puts stand-ins of the same length there.
std::string with_stand_ins(std::string_view text);

// These two need text that has no fault.

/// Drops the spaces, separators and comments before the next value or closing bracket.
std::string_view skip_to_value(std::string_view text);
/// Takes the next value or key off the text. It is empty at a closing bracket.
std::string_view take_value(std::string_view& text);

}  // namespace muster::protocol
