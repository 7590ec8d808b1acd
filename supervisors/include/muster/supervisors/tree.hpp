#pragma once

// What can be seen of a supervision tree from outside, as plain values.
//
// A path is the ids from below the root down to an entry, joined by '/': "store/shards/shard-0".
// The root's own path is its name. Look-ups also accept that name in front: "node/store/shards".

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace muster::supervisors {

enum class Kind { worker, supervisor, process };

enum class State {
  starting,  ///< Spawned, and not yet ready.
  running,
  stopping,    ///< Asked to stop or killed, and not yet gone.
  stopped,     ///< Its spec is kept, and nothing runs.
  restarting,  ///< Waiting out a backoff, or for the retry of a failed restart.
  abandoned,   ///< As `stopped`, but its last actor never reacted to the kill and may still run.
};

struct TreeEntry {
  /// The id or label as it was given, which may be any bytes.
  std::string id;
  /// Printable ASCII; see `path_segment`.
  std::string path;
  Kind kind = Kind::worker;
  State state = State::stopped;
  /// How often it has been started again under the present life of its supervisor.
  std::uint64_t restarts = 0;
  /// Empty until it has ended once.
  std::string last_exit;
  /// In the order in which they start.
  std::vector<TreeEntry> children;
};

/// Something that happened to the entry at `path`.
struct Event {
  enum class Type {
    crashed,
    start_failed,
    restarted,
    gave_up,  ///< `path` is the supervisor, which now stops its children and exits.
    abandoned,
  };

  Type type = Type::crashed;
  std::string path;
  /// Text from the child, unescaped. Empty for `restarted`.
  std::string reason;
};

/// Called on supervisors' threads, possibly on several at once. It must not block or throw.
using EventHandler = std::function<void(const Event&)>;

/// `id` as it appears in a path: '/', '%' and every byte outside printable ASCII become %XX.
[[nodiscard]] std::string path_segment(std::string_view id);

[[nodiscard]] std::string_view to_string(Kind kind);
[[nodiscard]] std::string_view to_string(State state);
[[nodiscard]] std::string_view to_string(Event::Type type);

}  // namespace muster::supervisors
