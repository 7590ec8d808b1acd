#pragma once

#include <filesystem>
#include <string>

#include "runtime/storage/log/catalogue.hpp"

namespace muster::runtime {

std::filesystem::path segment_path(const std::filesystem::path& folder, SegmentNumber number);
/// In order. None if there is no such folder.
std::vector<SegmentNumber> list_segments(const std::filesystem::path& folder);

/// What a log's folder holds.
struct Replayed {
  Catalogue catalogue;
  SegmentNumber oldest = 0;
  SegmentNumber newest = 0;
  std::uint64_t salt = 0;  ///< Of the newest,
  std::string records;     ///< and all of it but a torn last write.
  std::size_t last_record_offset = 0;
};

/// Reads and checks every segment that is needed. Throws `Damage`, and changes nothing.
Replayed replay_segments(const std::filesystem::path& folder, NodeId owner);

}  // namespace muster::runtime
