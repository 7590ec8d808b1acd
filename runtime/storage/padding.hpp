#pragma once

// Syncing a file that has grown writes its data and then its size, which takes about twice as long
// as syncing bytes that were overwritten. So the write-ahead file is padded ahead of its writes.
//
// The padding is text and not zeros. A sector that a torn write never reached can then be told from
// one that was lost later.

#include <cstdint>
#include <memory>
#include <string>

#include "runtime/storage/write_ahead_check.hpp"

namespace rocksdb {
class Env;
}

namespace muster::runtime {

/// What a padded file holds at that place until it is written to.
std::string padding(std::uint64_t offset, std::size_t bytes);

/// For a database that syncs each write. It pads new write-ahead files, shows only the
/// readable part of those that exist, and keeps the marks of sync_mark.hpp.
std::unique_ptr<rocksdb::Env> make_padding_env(ReadableSizes existing);

}  // namespace muster::runtime
