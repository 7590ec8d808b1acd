#pragma once

#include <cstddef>
#include <filesystem>
#include <map>

namespace muster::runtime {

/// How much of each write-ahead file RocksDB should read: not its padding, nor a torn last write.
using ReadableSizes = std::map<std::filesystem::path, std::size_t>;

/// Tells damage from a torn last write in a database's write-ahead files, where RocksDB cannot.
/// Throws `Damage`, and changes nothing. Call it before opening a database that
/// syncs each write before it begins the next.
ReadableSizes check_write_ahead_files(const std::filesystem::path& database);

}  // namespace muster::runtime
