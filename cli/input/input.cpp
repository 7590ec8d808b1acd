#include "cli/input/input.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "cli/failure.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {

Input::Input(const std::string& path)
    : name_(path == "-" ? "standard input" : runtime::printable(path)),
      file_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                        : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (!file_ || fstat(file_.get(), &status) != 0) fail();
  if (S_ISREG(status.st_mode)) start_ = lseek(file_.get(), 0, SEEK_CUR);
  if (can_rewind() && status.st_size > start_) size_ = status.st_size - start_;
}

bool Input::read(std::string& bytes) {
  std::array<char, 64 << 10> piece;
  const ssize_t size = TEMP_FAILURE_RETRY(::read(file_.get(), piece.data(), piece.size()));
  if (size < 0) fail();
  bytes.append(piece.data(), size);
  return size > 0;
}

std::string Input::read_all(std::size_t limit) {
  std::string bytes;
  while (read(bytes)) {
    if (bytes.size() > limit) {
      throw Failure{fmt::format("{} is larger than the limit of {} bytes", name_, limit)};
    }
  }
  return bytes;
}

void Input::rewind() {
  if (lseek(file_.get(), start_, SEEK_SET) < 0) fail();
}

void Input::fail() const {
  throw Failure{fmt::format("cannot read {}: {}", name_, std::generic_category().message(errno))};
}

std::string read_operand(const std::string& operand) {
  return operand == "-" ? Input{"-"}.read_all(runtime::limits::body_bytes) : operand;
}

std::optional<std::string_view> wide_encoding(std::string_view start) {
  using namespace std::string_view_literals;
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  // JSON starts with an ASCII character, so without a mark one of its two bytes is zero.
  const bool half_is_zero = start.size() >= 2 && (start[0] == '\0') != (start[1] == '\0');
  if (half_is_zero || start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    return "UTF-16";
  }
  return std::nullopt;
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view bom = "\xef\xbb\xbf";
  return text.starts_with(bom) ? text.substr(bom.size()) : text;
}

}  // namespace muster::cli
