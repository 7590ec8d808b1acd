#pragma once

#include <cstdint>
#include <filesystem>

namespace muster::runtime {

/// The version of all that a data folder or a backup holds. Nothing else in them has one, so any
/// change of a file's layout raises it: what cannot be read is otherwise taken for damage.
inline constexpr unsigned format_version = 2;

/// Throws a `StorageFault` unless this binary reads that format. Zero is for the caller to judge.
void require_known_format(const std::filesystem::path& folder, std::uint64_t format);

}  // namespace muster::runtime
