#include "runtime/storage/space.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/quoted.hpp"

namespace muster::runtime {
namespace {

constexpr const char* reserve_file = "reserve";
/// Room for the flushes and compactions that finishing the stored jobs will take.
constexpr std::uintmax_t low_space_bytes = 256 << 20;
constexpr std::uintmax_t reserve_bytes = 64 << 20;
constexpr std::uintmax_t starting_bytes = 32 << 20;

std::uintmax_t free_bytes(const std::filesystem::path& folder) {
  std::error_code unknown;  // Then the space reads as unlimited.
  return std::filesystem::space(folder, unknown).available;
}

}  // namespace

bool is_low_on_space(const std::filesystem::path& folder) {
  return free_bytes(folder) < low_space_bytes;
}

bool keep_reserve(const std::filesystem::path& folder) {
  if (free_bytes(folder) < low_space_bytes + reserve_bytes) return false;
  const int file = ::open((folder / reserve_file).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) return true;
  // Unlike posix_fallocate, this never falls back on writing, which would hold up the log.
  const bool full = ::fallocate(file, 0, 0, reserve_bytes) != 0 && errno == ENOSPC;
  ::close(file);
  return !full;
}

bool spend_reserve(const std::filesystem::path& folder) {
  std::error_code ignored;
  return is_low_on_space(folder) && std::filesystem::remove(folder / reserve_file, ignored);
}

void require_room_to_start(const std::filesystem::path& folder) {
  if (free_bytes(folder) >= starting_bytes) return;
  throw DiskFull{"the disk of " + quoted(folder) + " is full: a node needs " +
                 std::to_string(starting_bytes >> 20) + " MiB to start"};
}

}  // namespace muster::runtime
