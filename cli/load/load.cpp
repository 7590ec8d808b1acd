#include "cli/load/load.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <ctime>
#include <future>
#include <mutex>

#include "cli/load/body.hpp"

namespace muster::load {
namespace {

using namespace std::chrono_literals;

constexpr auto warm_up = 500ms;
constexpr auto drain_limit = 20s;  // A job that has not arrived by then is lost.

double in_seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

/// Bounds the jobs that are sent and not yet acknowledged, so that producers cannot run ahead.
class Backlog {
 public:
  Backlog(std::size_t limit, std::size_t window)
      : limit_(static_cast<long>(limit)), window_(static_cast<long>(window)) {}

  /// Takes room for a window of jobs. Returns false if there was none for a while.
  bool enter() {
    std::unique_lock lock(mutex_);
    if (!room_.wait_for(lock, 100ms, [this] { return has_room(); })) return false;
    size_ += window_;
    filled_.notify_all();
    return true;
  }

  /// Waits until producers have sent that many. Otherwise consumers would run ahead of them, on the
  /// jobs of an earlier `fill`.
  void await_jobs(long jobs, Clock::time_point until) {
    std::unique_lock lock(mutex_);
    filled_.wait_until(lock, until, [&] { return size_ >= jobs; });
  }

  void leave(long jobs) {
    std::unique_lock lock(mutex_);
    size_ -= jobs;
    if (!has_room()) return;
    lock.unlock();
    room_.notify_one();
  }

  bool is_empty() {
    const std::lock_guard lock(mutex_);
    return size_ <= 0;  // Duplicates take it below zero.
  }

 private:
  [[nodiscard]] bool has_room() const { return size_ + window_ <= limit_; }

  const long limit_;
  const long window_;
  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable filled_;
  long size_ = 0;
};

struct Producer {
  std::unique_ptr<Client> client;
  std::uint32_t index = 0;
  std::uint32_t added = 0;

  void add(std::size_t count, std::size_t bytes) {
    const auto now = Clock::now().time_since_epoch().count();
    std::vector<std::string> bodies(count);
    for (auto& body : bodies) body = make_body({index, added++, now}, bytes);
    client->add(bodies);
  }
};

struct Consumer {
  std::unique_ptr<Client> client;
  std::vector<Stamp> acknowledged;
  std::vector<Clock::duration> latencies;
  std::size_t corrupt = 0;
};

std::unique_ptr<Client> connect(const Workload& workload, const char* role, std::size_t index) {
  return workload.connect({.index = index,
                           .queue = workload.name + "q" + std::to_string(index % workload.queues),
                           .name = workload.name + role + std::to_string(index)});
}

std::vector<Producer> connect_producers(const Workload& workload) {
  std::vector<Producer> producers;
  for (std::uint32_t i = 0; i < workload.producers; ++i) {
    producers.push_back({.client = connect(workload, "p", i), .index = i});
    if (i < workload.queues) producers.back().client->create_queue();
  }
  return producers;
}

std::vector<Consumer> connect_consumers(const Workload& workload) {
  std::vector<Consumer> consumers(workload.consumers);
  for (std::size_t i = 0; i < consumers.size(); ++i) {
    consumers[i].client = connect(workload, "c", i);
  }
  return consumers;
}

/// Gives each member a thread. Once one has thrown, `failed` tells the others to return.
class ThreadGroup {
 public:
  template <class Each, class Work>
  ThreadGroup(std::vector<Each>& members, std::atomic<bool>& failed, Work work) {
    for (Each& member : members) {
      threads_.push_back(std::async(std::launch::async, [&member, &failed, work] {
        try {
          work(member);
        } catch (...) {
          failed = true;
          throw;
        }
      }));
    }
  }

  /// Throws what a member has thrown.
  void join() {
    for (auto& thread : threads_) thread.get();
  }

 private:
  std::vector<std::future<void>> threads_;
};

class ClosedLoop {
 public:
  ClosedLoop(const Workload& workload, const std::atomic<bool>& failed)
      : workload_(workload),
        failed_(failed),
        backlog_(workload.backlog != 0
                     ? workload.backlog
                     : 2 * (workload.producers + workload.consumers) * workload.window,
                 workload.window),
        begin_(Clock::now() + warm_up),
        end_(begin_ + std::chrono::seconds(workload.seconds)) {}

  void produce(Producer& producer) {
    while (Clock::now() < end_ && !failed_) {
      if (backlog_.enter()) producer.add(workload_.window, workload_.bytes);
    }
  }

  /// Lets consumers return once the queues are empty.
  void drain() { draining_ = true; }

  void consume(Consumer& consumer) {
    while (Clock::now() < end_ + drain_limit && !failed_) {
      if (draining_ && workload_.standing) return;
      const bool drained = draining_ && backlog_.is_empty();
      const auto jobs = consumer.client->fetch();
      if (!jobs.empty()) {
        if (workload_.standing) backlog_.await_jobs(std::ssize(jobs), end_);
        settle(consumer, jobs);
      } else if (drained) {
        return;
      }
    }
  }

 private:
  void settle(Consumer& consumer, const std::vector<Job>& jobs) {
    const auto fetched = Clock::now().time_since_epoch();
    consumer.client->acknowledge(jobs);
    const auto done = Clock::now();
    backlog_.leave(std::ssize(jobs));
    for (const auto& job : jobs) {
      const auto stamp = check_body(job.body, workload_.bytes);
      if (!stamp) {
        ++consumer.corrupt;
        continue;
      }
      consumer.acknowledged.push_back(*stamp);
      if (done >= begin_ && done < end_) {
        consumer.latencies.push_back(fetched - Clock::duration(stamp->sent));
      }
    }
  }

  const Workload& workload_;
  const std::atomic<bool>& failed_;
  Backlog backlog_;
  const Clock::time_point begin_;
  const Clock::time_point end_;
  std::atomic<bool> draining_ = false;
};

/// Checks what was acknowledged against what was added since `began`, job by job.
Measurement account(const std::vector<Producer>& producers, const std::vector<Consumer>& consumers,
                    Clock::time_point began, bool standing) {
  Measurement result;
  for (const auto& producer : producers) result.added += producer.added;
  std::vector<Stamp> stamps;
  for (const auto& consumer : consumers) {
    result.corrupt += consumer.corrupt;
    stamps.insert(stamps.end(), consumer.acknowledged.begin(), consumer.acknowledged.end());
  }
  result.corrupt += std::erase_if(stamps, [&](const Stamp& stamp) {
    if (stamp.sent < began.time_since_epoch().count()) return !standing;
    return stamp.producer >= producers.size() || stamp.sequence >= producers[stamp.producer].added;
  });
  std::sort(stamps.begin(), stamps.end());
  result.acknowledged = std::unique(stamps.begin(), stamps.end()) - stamps.begin();
  result.duplicates = stamps.size() - result.acknowledged;
  if (!standing) result.lost = result.added - result.acknowledged;
  return result;
}

std::vector<Clock::duration> sorted_latencies(const std::vector<Consumer>& consumers) {
  std::vector<Clock::duration> all;
  for (const auto& consumer : consumers) {
    all.insert(all.end(), consumer.latencies.begin(), consumer.latencies.end());
  }
  std::sort(all.begin(), all.end());
  return all;
}

double percentile_ms(const std::vector<Clock::duration>& sorted, std::size_t percent) {
  return sorted.empty() ? 0 : in_seconds(sorted[sorted.size() * percent / 100]) * 1000;
}

}  // namespace

Measurement measure(const Workload& workload) {
  auto producers = connect_producers(workload);
  auto consumers = connect_consumers(workload);

  const auto began = Clock::now();
  std::atomic<bool> failed = false;
  ClosedLoop loop(workload, failed);
  ThreadGroup consuming(consumers, failed, [&](Consumer& consumer) { loop.consume(consumer); });
  ThreadGroup(producers, failed, [&](Producer& producer) { loop.produce(producer); }).join();
  const double cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  const double driver_cores = cpu_seconds / in_seconds(Clock::now() - began);
  loop.drain();
  consuming.join();

  auto result = account(producers, consumers, began, workload.standing);
  const auto latencies = sorted_latencies(consumers);
  result.jobs_per_second =
      static_cast<double>(latencies.size()) / static_cast<double>(workload.seconds);
  result.p50_ms = percentile_ms(latencies, 50);
  result.p99_ms = percentile_ms(latencies, 99);
  result.driver_cores = driver_cores;
  return result;
}

double fill(const Workload& workload, std::size_t jobs) {
  auto producers = connect_producers(workload);
  const auto began = Clock::now();
  std::atomic<std::size_t> claimed = 0;
  std::atomic<bool> failed = false;
  ThreadGroup(producers, failed, [&](Producer& producer) {
    for (std::size_t first = 0; !failed && (first = claimed.fetch_add(workload.window)) < jobs;) {
      producer.add(std::min(workload.window, jobs - first), workload.bytes);
    }
  }).join();
  return in_seconds(Clock::now() - began);
}

std::string to_json(const Measurement& result) {
  return fmt::format(
      R"({{"jobs_per_s":{:.0f},"p50_ms":{:.3f},"p99_ms":{:.3f},"driver_cores":{:.2f},)"
      R"("added":{},"acked":{},"lost":{},"duplicates":{},"corrupt":{},"ok":{}}})",
      result.jobs_per_second, result.p50_ms, result.p99_ms, result.driver_cores, result.added,
      result.acknowledged, result.lost, result.duplicates, result.corrupt,
      result.is_accounted_for());
}

}  // namespace muster::load
