#pragma once

// Queues and topics come to exist when they are needed. To the SQS and SNS APIs one exists only
// while it is *declared*. These types are stored as declared here: see encoding.hpp before changing
// a field.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/cluster/level.hpp"
#include "runtime/model/error.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

namespace limits {
inline constexpr std::size_t labels = 50;
inline constexpr std::size_t label_bytes = 32 << 10;
inline constexpr std::uint32_t message_bytes = 1 << 20;
inline constexpr std::uint32_t messages_per_receive = 10;
inline constexpr std::uint32_t moves_per_second = 500;
inline constexpr std::size_t kept_moves = 10;
}  // namespace limits

namespace defaults {
inline constexpr Millis visibility = std::chrono::seconds{30};
inline constexpr Millis message_life = std::chrono::hours{24 * 4};
inline constexpr Millis message_dedup_window = std::chrono::minutes{5};
}  // namespace defaults

/// Text that is kept for a client, and that no rule reads.
struct Label {
  std::string name;
  std::string value;

  bool operator==(const Label&) const = default;
};

/// In the order of their names.
using Labels = std::vector<Label>;

struct Relabel {
  std::vector<Label> set;
  std::vector<std::string> unset;
};

/// If it refuses, `labels` may have been changed.
[[nodiscard]] std::optional<Error> relabel(Labels& labels, const Relabel& change);
/// Empty if there is none.
std::string_view find_label(const Labels& labels, std::string_view name);

/// What a queue does with messages, beyond what its settings say of any job.
struct QueueTerms {
  Millis delay{0};
  Millis wait{0};                        ///< Of a receive that does not say.
  Millis life = defaults::message_life;  ///< The TTL of each message.
  std::uint32_t max_bytes = limits::message_bytes;
  bool dedup_by_content = false;
  bool dedup_by_group = false;

  bool operator==(const QueueTerms&) const = default;
};

/// Moves the jobs that were in a queue when it started to another queue, as they are ready.
struct MoveTask {
  enum class State : std::uint8_t { running, completed, cancelled, failed };

  std::uint64_t number = 0;  ///< It moves only the jobs whose `place` is below this.
  std::string destination;   ///< If empty, each goes back to its source.
  std::optional<std::uint32_t> rate;
  WallTime started;
  std::uint64_t wanted = 0;
  std::uint64_t moved = 0;
  State state{};
  ElapsedTime due;                     ///< Of its next step.
  std::vector<std::string> sources;    ///< As in `StartMove`.
  Since<3, std::uint32_t> unanswered;  ///< The jobs that wait to hear from their destination.
  Since<3, bool> turned_away;          ///< It has failed because that does not exist.
};

struct Declaration {
  bool fifo = false;
  QueueTerms terms;
  Labels notes;
  Labels tags;
  WallTime created;
  WallTime modified;
  std::uint64_t version = 0;
  std::vector<MoveTask> moves;  ///< The latest first. Only that one may be running.
  Since<3, std::uint64_t> purges;
};

struct TopicDeclaration {
  std::uint64_t id = 0;  ///< Drawn at random.
  Labels notes;
  Labels tags;
  Since<3, bool> strict_ids;  ///< Its messages' ids have a UUID's version and variant.
};

}  // namespace muster::runtime
