#pragma once

// A node stops taking jobs well before its disk is full, but another program may fill it all the
// same. Even a start then needs room to write. So a data folder holds an empty file in reserve, and
// gives it up when it must.

#include <cstdint>
#include <filesystem>

namespace muster::runtime {

/// It does not know of a user's quota.
std::uintmax_t free_bytes(const std::filesystem::path& folder);
/// Whether only the finishing of jobs should go on.
bool is_low_on_space(const std::filesystem::path& folder);

enum class Reserve {
  kept,
  no_room,
  over_quota,  ///< The disk has room, but not for this user: that too is to be low on space.
};

/// Makes the reserve, if there is room for it and as much again.
Reserve keep_reserve(const std::filesystem::path& folder);
/// Gives up the reserve, and returns whether there was one.
bool spend_reserve(const std::filesystem::path& folder);
/// Throws `DiskFull` if a node would fill the disk as soon as it had started.
void require_room_to_start(const std::filesystem::path& folder);

}  // namespace muster::runtime
