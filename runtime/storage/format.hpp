#pragma once

#include <cstdint>
#include <filesystem>

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {

/// The version of all that a data folder or a backup holds. Nothing else in them has one, so any
/// change of a file's layout raises it: what cannot be read is otherwise taken for damage. The
/// files that state it, `identity` and `manifest`, must stay sealed as they are.
inline constexpr unsigned format_version = 2;

inline void refuse_newer_format(const std::filesystem::path& folder, std::uint64_t format) {
  if (format <= format_version) return;
  throw StorageFault{quoted(folder) + " has format " + std::to_string(format) +
                     ", from a newer Muster; this one reads up to " +
                     std::to_string(format_version)};
}

}  // namespace muster::runtime
