#include "runtime/model/glob.hpp"

#include <cstddef>

namespace muster::runtime {
namespace {

bool is_in_set(std::string_view set, unsigned char byte) {
  for (std::size_t i = 0; i < set.size(); ++i) {
    const auto low = static_cast<unsigned char>(set[i]);
    if (i + 2 < set.size() && set[i + 1] == '-') i += 2;
    if (low <= byte && byte <= static_cast<unsigned char>(set[i])) return true;
  }
  return false;
}

/// How much of the start of `glob` matches one byte, or zero if it does not.
std::size_t match_byte(std::string_view glob, char byte) {
  if (glob.empty()) return 0;
  if (glob[0] == '?') return 1;
  if (glob[0] == '\\' && glob.size() > 1) return glob[1] == byte ? 2 : 0;
  if (glob[0] == '[') {
    const bool negated = glob.size() > 1 && (glob[1] == '!' || glob[1] == '^');
    const std::size_t first = negated ? 2 : 1;
    if (const std::size_t end = glob.find(']', first + 1); end != glob.npos)
      return is_in_set(glob.substr(first, end - first), byte) != negated ? end + 1 : 0;
  }
  return glob[0] == byte ? 1 : 0;
}

}  // namespace

bool matches_glob(std::string_view glob, std::string_view text) {
  // Only the last star ever needs to take more, so that is all that there is to go back to.
  std::size_t after_star = glob.npos;
  std::size_t star_end = 0;
  std::size_t at = 0;
  for (std::size_t next = 0; next < text.size();) {
    if (at < glob.size() && glob[at] == '*') {
      after_star = ++at;
      star_end = next;
    } else if (const std::size_t used = match_byte(glob.substr(at), text[next]); used > 0) {
      at += used;
      ++next;
    } else if (after_star != glob.npos) {
      at = after_star;
      next = ++star_end;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', at) == glob.npos;
}

}  // namespace muster::runtime
