#pragma once

#include <memory>

namespace rocksdb {
class Env;
struct Options;
}  // namespace rocksdb

namespace muster::runtime {

/// Has blob files written past the page cache while they hold large values. Filling the cache would
/// be a third of what such a body costs, and most are never read again. Smaller ones share their
/// files with the pages of jobs, which are.
///
/// The result must outlive the database.
[[nodiscard]] std::unique_ptr<rocksdb::Env> write_large_blobs_directly(rocksdb::Options& options);

}  // namespace muster::runtime
