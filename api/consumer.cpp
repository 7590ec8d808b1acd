#include "api/consumer.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <future>
#include <thread>

#include "actors/node/children.hpp"
#include "api/client.hpp"
#include "api/record_thread.hpp"
#include "api/tasks/errors.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

constexpr std::chrono::milliseconds pause_when_unavailable{100};
/// A slow batch is committed after each turn, which also shows whether its partition has moved.
constexpr std::chrono::seconds turn_length{1};
/// For the last commit, and for leaving the group.
constexpr std::chrono::seconds time_to_leave{5};

std::vector<Record<Bytes>> records_in(const runtime::RecordRun& run) {
  std::vector<Record<Bytes>> records;
  records.reserve(run.count);
  std::string_view packed = run.packed;
  for (runtime::Offset offset = run.first; offset < run.first + run.count; ++offset)
    records.push_back(to_record(run.partition, offset, runtime::unpack_record(packed)));
  return records;
}

std::string place_of(const Record<Bytes>& record) {
  return "record " + std::to_string(record.id.offset) + " of partition " +
         std::to_string(record.id.partition);
}

/// One life of one member.
class GroupConsumer : public actors::Service {
 public:
  GroupConsumer(std::shared_ptr<const ConsumerSettings> settings, std::uint32_t number)
      : settings_(std::move(settings)),
        options_(settings_->options),
        member_{settings_->topic, settings_->group, settings_->node + '/' + std::to_string(number),
                options_.lease},
        handler_(settings_->handler, settings_->takes_stop_token && !options_.at_most_once,
                 stop_.get_token()) {}

  ~GroupConsumer() override { set_busy(false); }

  void run() override {
    while (!stop_.stop_requested()) poll();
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

  void set_busy(bool busy) {
    if (std::exchange(busy_, busy) == busy) return;
    if (busy) {
      ++*settings_->busy;
    } else {
      --*settings_->busy;
    }
  }

  void poll() {
    set_busy(false);
    runtime::Reply reply = await_records();
    if (auto* records = runtime::topic_reply<runtime::Records>(reply)) {
      progress_ = std::move(records->progress);
      renew_at_ = Clock::now() + renewal_interval();
      const bool takes_turns = progress_.positions.size() > 1;
      for (const runtime::RecordRun& run : records->runs) {
        if (run.count > 0 && !stop_.stop_requested()) consume(run, takes_turns);
      }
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
  void consume(const runtime::RecordRun& run, bool takes_turns) {
    set_busy(true);
    std::size_t committed = 0;
    std::size_t next = 0;
    const auto commit_at = [&](std::size_t n) {
      return std::exchange(committed, n) == n || commit(run.partition, run.first + n);
    };
    if (options_.at_most_once && !commit_at(run.count)) return;
    handler_.load(records_in(run));
    try {
      for (auto due = Clock::now() + turn_length; next < run.count && !stop_.stop_requested();) {
        handle(next, due, run.count);
        if (next == run.count || Clock::now() < due) continue;
        // At most once, the rest has been committed, and would be lost if its partition moved.
        if (!options_.at_most_once && (!commit_at(next) || takes_turns))
          return rewind(run.partition);
        due = Clock::now() + turn_length;
      }
    } catch (...) {
      commit_at(next);
      throw;
    }
    commit_at(next);
  }

  /// Has the records from `next` on handled, and moves it past those that must not come again.
  void handle(std::size_t& next, Clock::time_point due, std::size_t count) {
    handler_.begin(next, due);
    const bool returned = await_handler();
    const std::size_t at = next = handler_.done();
    if (at == count || (returned && !handler_.failure())) return;
    if (options_.at_most_once) ++next;
    const Record<Bytes>& record = handler_.record(at);
    if (!returned) {
      return spdlog::error("topic {}: the handler of {} is abandoned: it did not stop in time",
                           runtime::printable(member_.topic), place_of(record));
    }
    try {
      std::rethrow_exception(handler_.failure());
    } catch (const Fatal& error) {
      const std::string why = place_of(record) + ": " + runtime::printable(with_causes(error), 500);
      if (options_.dead_letter_queue.empty()) throw std::runtime_error{why};
      set_aside(record, why);
      next = at + 1;
    } catch (...) {
      throw std::runtime_error{place_of(record) + ": " +
                               runtime::printable(current_failure().error, 500)};
    }
  }

  /// Keeps the lease meanwhile. False if the handler is still busy `stop_timeout` after a stop.
  bool await_handler() {
    std::stop_token stop = stop_.get_token();
    for (auto give_up_at = Clock::time_point::max();;) {
      handler_.wait_until(std::min(renew_at_, give_up_at), stop);
      if (!handler_.busy()) return true;
      const Clock::time_point now = Clock::now();
      if (now >= give_up_at) return false;
      if (stop.stop_requested()) {
        give_up_at = now + options_.stop_timeout;
        stop = {};
      }
      if (now < renew_at_) continue;
      renew_at_ = now + renewal_interval();
      if (now - handler_.called_at() < options_.stall_timeout) tell(member_);
    }
  }

  [[nodiscard]] Duration renewal_interval() const {
    return std::min<Duration>(options_.lease / 3, std::chrono::minutes{1});
  }

  void set_aside(const Record<Bytes>& record, const std::string& why) const {
    const runtime::Command add = runtime::Add{{options_.dead_letter_queue, record.value.data}};
    const runtime::Reply reply = settings_->broker->ask(add);
    if (const auto* error = std::get_if<runtime::Error>(&reply))
      throw std::runtime_error{why + "; its dead letter: " + runtime::printable(error->message)};
    spdlog::warn("topic {}: {}; it is now job {}", runtime::printable(member_.topic), why,
                 to_string(std::get<runtime::Added>(reply).id));
  }

  bool commit(runtime::PartitionId partition, runtime::Offset next) {
    const runtime::CommitOffset request{member_.topic,        member_.group, member_.member,
                                        progress_.generation, partition,     next};
    for (;; std::this_thread::sleep_for(pause_when_unavailable)) {
      const auto error = tell(request);
      if (!error) return true;
      if (!is_outage(*error) || stop_.stop_requested()) break;
    }
    rewind(partition);
    return false;
  }

  /// The next poll reads it from whatever is committed.
  void rewind(runtime::PartitionId partition) {
    std::erase_if(progress_.positions,
                  [partition](const runtime::Position& at) { return at.partition == partition; });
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
  bool busy_ = false;
  Clock::time_point renew_at_;
  RecordThread handler_;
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
    member.settings.shutdown = shared->options.stop_timeout + time_to_leave;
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
