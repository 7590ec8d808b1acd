#pragma once

// A form says how a request's fields become a command's words. It is written as those words:
//
//   WORD               itself
//   {name}             a field, or a part of the path
//   {name:kind}        of that kind: n, d, ms, id or payload
//   {name?} {name*}    one that may be left out; a list
//   {name=text}        one with a default
//   {settings}         each remaining field's name and value
//   ...                the options in the command's usage, so that they are defined once
//   [KEYWORD value]    an option that the usage does not put in brackets
//
// A word or a default that ends in `!name` is left out if that field is given.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::http {

struct Field {
  enum class Kind : std::uint8_t {
    word,
    flag,
    text,
    id,
    number,
    duration,
    timeout,
    resources,
    payload,
    tuple,   ///< A list with one item for each of `parts`.
    object,  ///< One with `parts` for its fields.
    settings,
  };

  Kind kind{};
  std::string name;
  std::string keyword;  ///< Goes before each value.
  bool required = false;
  bool repeated = false;
  std::string fallback;
  std::string unless;
  std::vector<Field> parts;
};

/// Its first field is the command's name.
using Form = std::vector<Field>;

/// Throws `std::logic_error` if there is no such command.
Form read_form(std::string_view text);

/// Cuts at spaces, except between square brackets.
std::vector<std::string_view> split_terms(std::string_view text);
/// What a term has between its first and its last square bracket.
std::string_view inside_brackets(std::string_view term);

}  // namespace muster::http
