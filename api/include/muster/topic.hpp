#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "muster/handler.hpp"
#include "muster/job.hpp"

namespace muster {

/// Where a record is in its topic. No other record of that topic is ever there.
struct RecordId {
  std::uint16_t partition = 0;
  std::uint64_t offset = 0;

  auto operator<=>(const RecordId&) const = default;
};

template <class T>
struct Record {
  RecordId id;
  std::string key;  ///< Empty if it has none.
  std::chrono::system_clock::time_point time;
  T value;
};

struct AppendOptions {
  /// Records of one key share a partition, and so keep their order.
  std::string key{};
  /// Within the topic's `dedup_window`, appending again with this name and key adds nothing.
  std::string dedup{};
};

/// A change to a topic's settings, which are stored. Whatever is unset stays as it is.
struct TopicSettings {
  std::optional<std::uint16_t> partitions{};       ///< 1, up to 256. Fixed at the first record.
  std::optional<Duration> retention{};             ///< 7 days. Zero is for ever.
  std::optional<std::uint64_t> retention_bytes{};  ///< Of each partition. Zero is no limit.
  std::optional<Duration> dedup_window{};          ///< 10 minutes.
};

enum class From { earliest, latest };

/// A partition has the records from `earliest` up to, but without, `end`.
struct PartitionInfo {
  std::uint64_t earliest = 0;
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
};

struct GroupInfo {
  std::string name;
  std::vector<std::string> members;
  std::uint64_t lag = 0;     ///< Records that it has yet to commit.
  std::uint64_t missed = 0;  ///< Records that retention took before it had read them.
};

struct TopicInfo {
  std::vector<PartitionInfo> partitions;
  std::vector<std::string> subscribed_queues;
  std::vector<GroupInfo> groups;
};

struct ConsumeOptions {
  /// How many members this node adds to the group, each on a thread of its own. Members beyond the
  /// number of partitions stand by. At most 256.
  std::uint32_t concurrency = 1;
  /// The most records that a member takes at once, and so that are handled again after a crash.
  std::uint32_t batch = 100;
  /// How long partitions stay away from other members after this process has died. It is renewed
  /// automatically. At least 100 ms.
  Duration lease = std::chrono::seconds{10};
  /// A member whose handler takes longer over one record lets its lease lapse.
  Duration stall_timeout = std::chrono::minutes{5};
  /// Commits before the handler runs: a crash then loses records instead of repeating them.
  bool at_most_once = false;
  /// Takes, as jobs, the records that do not decode or whose handler throws `Fatal`. Without it
  /// they are tried again like any other that fails, and hold up those behind them.
  std::string dead_letter_queue{};
  /// Called with the number of records that retention took before the group had read them.
  std::function<void(std::uint64_t)> on_missed{};
  /// How long a handler has to return once its member is stopping. Its thread is then abandoned.
  Duration stop_timeout = std::chrono::seconds{10};
};

namespace detail {

class Client;

using RecordHandler = std::function<void(const Record<Bytes>&, std::stop_token)>;

template <class T, class Function>
RecordHandler make_record_handler(Function function) {
  return [shared = std::make_shared<const Function>(std::move(function))](
             const Record<Bytes>& raw, [[maybe_unused]] const std::stop_token& stop) {
    const Record<T> record{raw.id, raw.key, raw.time, decode_body<T>(raw.value.data)};
    if constexpr (std::is_invocable_v<const Function&, const Record<T>&, std::stop_token>) {
      std::invoke(*shared, record, stop);
    } else {
      static_assert(std::is_invocable_v<const Function&, const Record<T>&>,
                    "a consumer takes (const muster::Record<T>&), perhaps with a std::stop_token, "
                    "and is not mutable");
      std::invoke(*shared, record);
    }
  };
}

}  // namespace detail

/// A handle to a topic, which needs no declaration. Thread-safe and cheap to copy. Once its node
/// has shut down, all but `name` throw `Error`.
class Topic {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }

  /// Returns once the record is synced to disk.
  template <class T>
  RecordId append(const T& value, const AppendOptions& options = {}) const {
    std::vector<Unsent> one;
    one.push_back({encode(value), options});
    return append_all(std::move(one)).front();
  }

  /// Appends a record for each item, in order, in batches that share a sync. `options_of(item)`
  /// gives its `AppendOptions`. It is not one transaction: if it throws, some may have been added.
  template <class Range, class OptionsOf>
  std::vector<RecordId> append_many(const Range& values, const OptionsOf& options_of) const {
    std::vector<Unsent> all;
    std::ranges::transform(values, std::back_inserter(all), [&](const auto& value) {
      return Unsent{encode(value), options_of(value)};
    });
    return append_all(std::move(all));
  }

  /// Up to `count` records of one partition; none at its end. Throws `Error` with the code
  /// `out_of_range` if retention has taken the first.
  template <class T>
  [[nodiscard]] std::vector<Record<T>> read(RecordId from, std::uint32_t count = 100) const {
    std::vector<Record<T>> records;
    for (Record<Bytes>& raw : read_bytes(from, count))
      records.push_back({raw.id, std::move(raw.key), raw.time, decode<T>(raw.value.data)});
    return records;
  }

  /// Makes a job of each record, with the record's key. Doing so again changes nothing.
  void subscribe(std::string_view queue, From from = From::latest) const;
  /// Only of those that `filter` takes, such as "body.total >= 100". It replaces the filter of a
  /// subscription that exists, and an empty one takes all.
  void subscribe(std::string_view queue, std::string_view filter, From from = From::latest) const;
  void unsubscribe(std::string_view queue) const;

  // These move a group, which need not exist yet. Its members go on from there.
  void seek(std::string_view group, From to) const;
  void seek(std::string_view group, std::chrono::system_clock::time_point to) const;
  void seek(std::string_view group, RecordId to) const;

  void configure(const TopicSettings& settings) const;
  [[nodiscard]] TopicInfo info() const;
  /// How many records the group has yet to commit; all of them, if it does not exist.
  [[nodiscard]] std::uint64_t lag(std::string_view group) const;

 private:
  friend class Node;
  struct Unsent {
    std::string body;
    AppendOptions options;
  };

  Topic(std::shared_ptr<detail::Client> client, std::string name)
      : client_(std::move(client)), name_(std::move(name)) {}

  std::vector<RecordId> append_all(std::vector<Unsent> records) const;
  [[nodiscard]] std::vector<Record<Bytes>> read_bytes(RecordId from, std::uint32_t count) const;

  std::shared_ptr<detail::Client> client_;
  std::string name_;
};

}  // namespace muster
