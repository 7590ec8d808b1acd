#pragma once

// A job's streams: named lists of items that its handler writes and anyone can follow. They are
// kept as long as the job.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/id.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

/// This stream refuses nothing for its size. It cuts long items, and drops its oldest.
inline constexpr std::string_view log_stream = "log";

/// Needs a token. -> Done
struct WriteStream {
  static constexpr FeatureLevel needs_level = 3;

  JobRef job;
  std::string stream;
  std::vector<std::string> items;
};

/// A query. -> StreamItems; NOJOB
struct ReadStream {
  static constexpr FeatureLevel needs_level = 3;

  JobId id;
  std::string stream;
  std::uint64_t from = 0;  ///< Items that have been dropped are passed over.
  std::uint32_t count = 1'000;
};

/// Reads a stream, and waits while there is neither an item nor an end. -> As for ReadStream
struct FollowStream {
  ReadStream read;
  std::optional<Millis> wait = Millis{0};  ///< Unset means for ever.
};

struct StreamItems {
  static constexpr FeatureLevel needs_level = 3;

  std::uint64_t next = 0;  ///< The index after the last of them.
  std::vector<std::string> items;
  bool ended = false;  ///< The job has finished, and has no further item.
};

}  // namespace muster::runtime
