// The service that takes the census's readings.

#include <condition_variable>

#include "actors/node/node.hpp"
#include "gateways/server/census.hpp"
#include "gateways/server/census_workers.hpp"
#include "gateways/server/gateway.hpp"
#include "gateways/server/limits.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::gateway {
namespace {

// How many times as long as a reading took the next one waits, so that a cluster with very many
// queues is not kept busy.
constexpr int rest_when_unasked = 20;
constexpr int rest_when_asked = 2;

/// Which queues a reading still has room for. Idle ones, however many, take no other's.
class Quota {
 public:
  bool take(const runtime::QueueInfo& queue) {
    const bool has_work = queue.counts.unfinished() > 0 ||
                          queue.counts[runtime::Status::dead] > 0 || queue.blocked > 0 ||
                          queue.pause != runtime::Pause{} || protocol::has_actors(queue);
    std::size_t& left = has_work                                           ? with_work_
                        : queue.idle <= 2 * Census::step && just_used_ > 0 ? just_used_
                                                                           : idle_;
    if (left == 0) return false;
    --left;
    return true;
  }

  [[nodiscard]] bool used_up() const { return with_work_ == 0; }

 private:
  std::size_t with_work_ = limits::counted_queues;
  std::size_t just_used_ = limits::counted_idle_queues;
  std::size_t idle_ = limits::counted_idle_queues;
};

class CensusTaker final : public actors::Service {
 public:
  CensusTaker(std::shared_ptr<Census> census, actors::Node& node)
      : census_(std::move(census)), node_(node), broker_(node.broker()) {
    census_->on_demand([this] { news_->tell([](News& news) { news.demanded = true; }); });
  }
  ~CensusTaker() override { census_->on_demand({}); }

  void run() override {
    for (runtime::Instant due = steady_now(); std::optional<Reading> reading = take_reading();) {
      const runtime::Instant began = reading->began;
      // The wait for a shard that has no leader is no work.
      const runtime::Micros took = reading->error ? runtime::Micros{0} : steady_now() - began;
      if (began >= due) due = began + Census::step;
      census_->record(std::move(*reading));

      const runtime::Instant ended = steady_now();
      std::unique_lock lock{news_->mutex};
      news_->changed.wait_until(lock, ended + rest_when_asked * took,
                                [this] { return news_->stopping; });
      news_->changed.wait_until(lock, std::max(due, ended + rest_when_unasked * took),
                                [this] { return news_->stopping || news_->demanded; });
      news_->demanded = false;
    }
  }

  void drain() override { abort(); }
  void abort() override {
    news_->tell([](News& news) { news.stopping = true; });
  }

 private:
  /// Shared with the broker, whose reply may come after the service has gone.
  struct News {
    std::mutex mutex;
    std::condition_variable changed;
    bool stopping = false;
    bool demanded = false;
    std::optional<runtime::Reply> reply;

    void tell(const std::function<void(News&)>& change) {
      const std::lock_guard lock{mutex};
      change(*this);
      changed.notify_all();
    }
  };

  /// Nothing if it is told to stop, as for `ask`.
  std::optional<Reading> take_reading() {
    Reading reading{.began = steady_now()};
    runtime::ScanQueues scan{.count = limits::census_page, .may_be_stale = true};
    Quota quota;
    do {
      const auto reply = ask(scan);
      if (!reply) return std::nullopt;
      if (const auto* error = std::get_if<runtime::Error>(&*reply))
        return Reading{.began = reading.began, .error = *error};
      const auto& page = std::get<runtime::QueuePage>(*reply);
      for (const runtime::QueueInfo& queue : page.queues) {
        if (quota.take(queue)) {
          reading.queues.emplace_back(queue);
        } else {
          reading.complete = false;
        }
      }
      scan.cursor = page.cursor;
    } while (scan.cursor != 0 && !quota.used_up());
    if (scan.cursor != 0) reading.complete = false;
    std::ranges::sort(reading.queues, {}, &CountedQueue::name);
    count_workers(reading, read_workers(), node_.cluster(), node_.id());
    return reading;
  }

  /// None below feature level 3.
  std::vector<runtime::WorkerInfo> read_workers() {
    std::vector<runtime::WorkerInfo> workers;
    for (runtime::ScanWorkers scan; auto reply = ask(scan);) {
      auto* page = std::get_if<runtime::WorkerPage>(&*reply);
      if (page == nullptr) break;
      std::ranges::move(page->workers, std::back_inserter(workers));
      scan.cursor = page->cursor;
      if (scan.cursor == 0) break;
    }
    return workers;
  }

  std::optional<runtime::Reply> ask(runtime::Query query) {
    actors::Call call{.done = [news = news_](std::vector<runtime::Reply> replies) {
      news->tell([&replies](News& told) { told.reply = std::move(replies.front()); });
    }};
    call.operations.emplace_back(std::move(query));
    broker_->submit(std::move(call));
    std::unique_lock lock{news_->mutex};
    news_->changed.wait(lock, [this] { return news_->stopping || news_->reply; });
    if (news_->stopping) return std::nullopt;
    return std::exchange(news_->reply, std::nullopt);
  }

  std::shared_ptr<Census> census_;
  actors::Node& node_;
  std::shared_ptr<actors::Broker> broker_;
  std::shared_ptr<News> news_ = std::make_shared<News>();
};

}  // namespace

std::shared_ptr<Census> start_census(actors::Node& node) {
  auto census = std::make_shared<Census>();
  node.add_gateway("census",
                   [census, &node] { return std::make_unique<CensusTaker>(census, node); });
  return census;
}

}  // namespace muster::gateway
