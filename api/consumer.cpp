#include "api/consumer.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "actors/node/children.hpp"
#include "api/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

constexpr std::chrono::milliseconds pause_when_unavailable{100};
/// A slow batch is committed this often, which also shows whether its partition has moved.
constexpr std::chrono::seconds commit_interval{1};

/// One life of one member.
class GroupConsumer : public actors::Service {
 public:
  GroupConsumer(std::shared_ptr<const ConsumerSettings> settings, std::uint32_t number)
      : settings_(std::move(settings)),
        options_(settings_->options),
        member_{settings_->topic, settings_->group, settings_->node + '/' + std::to_string(number),
                options_.lease} {}

  void run() override {
    {
      const std::jthread lease{[this](const std::stop_token& over) { keep_lease(over); }};
      while (!stop_.stop_requested()) poll();
    }
    if (!draining_) return;
    tell(runtime::LeaveGroup{member_.topic, member_.group, member_.member});
  }

  void drain() override {
    draining_ = true;
    stop_.request_stop();
  }
  void abort() override { stop_.request_stop(); }

 private:
  using Clock = std::chrono::steady_clock;

  void poll() {
    runtime::Reply reply = await_records();
    if (auto* records = runtime::topic_reply<runtime::Records>(reply)) {
      progress_ = std::move(records->progress);
      for (const runtime::RecordRun& run : records->runs) consume(run);
      return;
    }
    const auto& error = std::get<runtime::Error>(reply);
    if (error.code == runtime::ErrorCode::out_of_range) return report_missed(error.message);
    if (!is_outage(error)) throw std::runtime_error{runtime::printable(error.message)};
    std::this_thread::sleep_for(pause_when_unavailable);
  }

  runtime::Reply await_records() {
    const auto promise = std::make_shared<std::promise<runtime::Reply>>();
    auto reply = promise->get_future();
    const runtime::PollGroup request{member_, progress_, options_.batch, std::nullopt};
    actors::Call call{{runtime::TopicFetch{request}},
                      [promise](std::vector<runtime::Reply> replies) {
                        promise->set_value(std::move(replies.front()));
                      }};
    const actors::CallId id = call.id;
    actors::Broker& broker = *settings_->broker;
    broker.submit(std::move(call));
    const std::stop_callback on_stop{stop_.get_token(), [&] { broker.stop_waiting(id); }};
    return reply.get();
  }

  /// The message starts with "missed N".
  void report_missed(const std::string& message) const {
    spdlog::warn("topic {}: {}", runtime::printable(member_.topic), runtime::printable(message));
    if (options_.on_missed) options_.on_missed(std::stoull(message.substr(message.find(' '))));
  }

  /// However it ends, it commits as far as it has come.
  void consume(const runtime::RecordRun& run) {
    const runtime::Offset end = run.first + run.count;
    runtime::Offset committed = run.first;
    runtime::Offset next = run.first;
    const auto commit_at = [&](runtime::Offset offset) {
      return std::exchange(committed, offset) == offset || commit(run.partition, offset);
    };
    if (options_.at_most_once && !stop_.stop_requested() && !commit_at(end)) return;
    std::string_view packed = run.packed;
    try {
      for (auto due = Clock::now() + commit_interval; next < end && !stop_.stop_requested();) {
        const Record<Bytes> record = to_record(run.partition, next, runtime::unpack_record(packed));
        if (options_.at_most_once) ++next;
        handle(record);
        // Work that a stop may have cut short must not pass for done.
        if (options_.at_most_once || (stop_.stop_requested() && settings_->takes_stop_token))
          continue;
        ++next;
        if (Clock::now() < due) continue;
        if (!commit_at(next)) return;
        due = Clock::now() + commit_interval;
      }
    } catch (...) {
      commit_at(next);
      throw;
    }
    commit_at(next);
  }

  void handle(const Record<Bytes>& record) {
    const auto where = [&] {
      return "record " + std::to_string(record.id.offset) + " of partition " +
             std::to_string(record.id.partition) + ": ";
    };
    handling_since_ = Clock::now();
    try {
      settings_->handler(record, stop_.get_token());
    } catch (const Fatal& error) {
      const std::string why = where() + runtime::printable(error.what());
      if (options_.dead_letter_queue.empty()) throw std::runtime_error{why};
      set_aside(record, why);
    } catch (const std::exception& error) {
      throw std::runtime_error{where() + runtime::printable(error.what())};
    } catch (...) {
      throw std::runtime_error{where() + "an exception that is not a std::exception"};
    }
    handling_since_ = Clock::time_point{};
  }

  void set_aside(const Record<Bytes>& record, const std::string& why) const {
    const runtime::Command add = runtime::Add{{options_.dead_letter_queue, record.value.data}};
    const runtime::Reply reply = settings_->broker->ask(add);
    if (const auto* error = std::get_if<runtime::Error>(&reply))
      throw std::runtime_error{why + "; its dead letter: " + runtime::printable(error->message)};
    spdlog::warn("topic {}: {}; it is now job {}", runtime::printable(member_.topic), why,
                 to_string(std::get<runtime::Added>(reply).id));
  }

  /// If it fails, the partition is read again from whatever is committed.
  bool commit(runtime::PartitionId partition, runtime::Offset next) {
    const runtime::CommitOffset request{member_.topic,        member_.group, member_.member,
                                        progress_.generation, partition,     next};
    for (;; std::this_thread::sleep_for(pause_when_unavailable)) {
      const auto error = tell(request);
      if (!error) return true;
      if (!is_outage(*error) || stop_.stop_requested()) break;
    }
    std::erase_if(progress_.positions,
                  [partition](const runtime::Position& at) { return at.partition == partition; });
    return false;
  }

  /// Polls and commits renew the lease too, so this is only for a handler that takes long.
  void keep_lease(const std::stop_token& over) {
    const Duration interval = std::min<Duration>(options_.lease / 3, std::chrono::minutes{1});
    std::mutex mutex;
    std::condition_variable_any timer;
    for (std::unique_lock lock{mutex}; !over.stop_requested();) {
      timer.wait_for(lock, over, interval, [] { return false; });
      const Clock::time_point since = handling_since_;
      if (since != Clock::time_point{} && Clock::now() - since < options_.stall_timeout)
        tell(member_);
    }
  }

  std::optional<runtime::Error> tell(runtime::TopicCommand command) const {
    runtime::Reply reply = settings_->broker->ask(runtime::Command{std::move(command)});
    auto* error = std::get_if<runtime::Error>(&reply);
    return error != nullptr ? std::optional{std::move(*error)} : std::nullopt;
  }

  const std::shared_ptr<const ConsumerSettings> settings_;
  const ConsumeOptions& options_;
  const runtime::JoinGroup member_;
  runtime::Progress progress_;
  std::stop_source stop_;
  std::atomic<bool> draining_ = false;
  std::atomic<Clock::time_point> handling_since_{};
};

}  // namespace

supervisors::ChildSpec consumer_spec(ConsumerSettings settings) {
  const auto shared = std::make_shared<const ConsumerSettings>(std::move(settings));
  std::vector<supervisors::ChildSpec> members;
  for (std::uint32_t n = 0; n < shared->options.concurrency; ++n) {
    supervisors::ChildSpec& member =
        members.emplace_back(actors::service_child("member-" + std::to_string(n), [shared, n] {
          return std::make_unique<GroupConsumer>(shared, n);
        }));
    // A record that keeps failing must not take the node's other workers down.
    member.settings.backoff = supervisors::Backoff{.prompt_restarts = 1};
    member.settings.spends_budget = false;
  }
  return supervisors::supervisor(
      shared->group + '@' + shared->topic,
      supervisors::one_for_one(std::move(members), {.stop_together = true}),
      {.backoff = supervisors::Backoff{.prompt_restarts = 3}, .spends_budget = false});
}

Record<Bytes> to_record(runtime::PartitionId partition, runtime::Offset offset,
                        const runtime::RecordView& record) {
  return {{partition, offset},
          std::string{record.key},
          std::chrono::system_clock::time_point{record.wall},
          {std::string{record.body}}};
}

}  // namespace muster::detail
