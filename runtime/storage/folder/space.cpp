#include "runtime/storage/folder/space.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {
namespace {

constexpr const char* reserve_file = "reserve";
/// Room for the flushes and compactions that finishing the stored jobs will take.
constexpr std::uintmax_t low_space_bytes = 256 << 20;
constexpr std::uintmax_t reserve_bytes = 64 << 20;
constexpr std::uintmax_t starting_bytes = 32 << 20;

bool has_reserve(const std::filesystem::path& folder) {
  std::error_code absent;
  return std::filesystem::file_size(folder / reserve_file, absent) == reserve_bytes;
}

/// Makes the reserve that large, unless that is refused for lack of room. Only trying shows a
/// quota.
bool allocate_reserve(const std::filesystem::path& folder, off_t bytes) {
  const int file = ::open((folder / reserve_file).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  // Unlike posix_fallocate, this never falls back on writing, which would hold up the log.
  const bool failed = file < 0 || ::fallocate(file, 0, 0, bytes) != 0;
  const bool full = failed && (errno == ENOSPC || errno == EDQUOT);
  if (file >= 0) ::close(file);
  if (failed) spend_reserve(folder);
  return !full;
}

}  // namespace

std::uintmax_t free_bytes(const std::filesystem::path& folder) {
  std::error_code unknown;  // Then the space reads as unlimited.
  return std::filesystem::space(folder, unknown).available;
}

bool is_low_on_space(const std::filesystem::path& folder) {
  return free_bytes(folder) < low_space_bytes;
}

Reserve keep_reserve(const std::filesystem::path& folder) {
  if (has_reserve(folder)) return Reserve::kept;
  if (free_bytes(folder) < low_space_bytes + reserve_bytes) return Reserve::no_room;
  // Or it would take back the very room that giving it up had made.
  if (!allocate_reserve(folder, 2 * reserve_bytes)) return Reserve::over_quota;
  std::error_code absent;  // Not every file system can allocate.
  std::filesystem::resize_file(folder / reserve_file, reserve_bytes, absent);
  return Reserve::kept;
}

bool spend_reserve(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::remove(folder / reserve_file, ignored);
}

void require_room_to_start(const std::filesystem::path& folder) {
  bool has_room = free_bytes(folder) >= starting_bytes;
  if (has_room && !has_reserve(folder)) {
    has_room = allocate_reserve(folder, starting_bytes);
    spend_reserve(folder);
  }
  if (has_room) return;
  throw DiskFull{"the disk of " + quoted(folder) + " is full: a node needs " +
                 std::to_string(starting_bytes >> 20) + " MiB to start"};
}

}  // namespace muster::runtime
