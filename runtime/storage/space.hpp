#pragma once

// A node stops taking jobs well before its disk is full, but another program may fill it all the
// same. Even a start then needs room to write. So a data folder holds an empty file in reserve, and
// gives it up when it must.

#include <filesystem>

namespace muster::runtime {

/// Whether only the finishing of jobs should go on.
bool is_low_on_space(const std::filesystem::path& folder);

/// Makes the reserve, if there is room. Returns false if it is worth trying again later.
bool keep_reserve(const std::filesystem::path& folder);
/// Gives up the reserve if space is low, and returns whether it has.
bool spend_reserve(const std::filesystem::path& folder);
/// Throws `DiskFull` if a node would fill the disk as soon as it had started.
void require_room_to_start(const std::filesystem::path& folder);

}  // namespace muster::runtime
