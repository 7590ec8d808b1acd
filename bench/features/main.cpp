// Usage: muster-features FOLDER BODY_FILE TIMES
//
// Uses each feature of an embedded node so many times, and prints the seconds of one use, as JSON.

#include <atomic>
#include <fstream>
#include <iostream>
#include <muster/muster.hpp>
#include <span>

#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

using nlohmann::json;
using Clock = std::chrono::steady_clock;

struct Keep {
  json value;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Keep, value)

struct Keeper : DurableActor<json, Keep> {
  bool on(const Keep& keep) {
    state() = keep.value;
    return true;
  }
};

class Tour {
 public:
  Tour(const char* folder, json body, std::size_t times)
      : body_(std::move(body)), times_(times), node_(Node::open(folder)) {}

  json run() {
    jobs();
    tasks();
    const auto idle = node_.actor<Keeper>("idle", "key");
    time_each("tell", [&] { idle.tell(Keep{body_}); });
    node_.host<Keeper>("actors");
    const auto hosted = node_.actor<Keeper>("actors", "key");
    time_each("ask", [&] { check(hosted.ask(Keep{body_})); });
    topics();
    return seconds_;
  }

 private:
  static void check(bool is_right) {
    if (!is_right) fail("a value has not come back as it was sent");
  }

  void time_all(const char* feature, const std::function<void()>& use) {
    const auto began = Clock::now();
    use();
    const std::chrono::duration<double> took = Clock::now() - began;
    seconds_[feature] = took.count() / static_cast<double>(times_);
  }

  void time_each(const char* feature, const std::function<void()>& use) {
    time_all(feature, [&] {
      for (std::size_t i = 0; i < times_; ++i) use();
    });
  }

  void jobs() {
    time_each("add", [&] { node_.add("added", body_); });
    std::vector<Job> jobs;
    const std::vector bodies(times_, body_);
    time_all("add many", [&] { jobs = node_.add_many("jobs", bodies); });
    time_each("show", [&] { check(!jobs.front().info().body.empty()); });
    time_each("signal", [&] { jobs.front().signal("signal", body_); });
    time_all("work", [&] {
      node_.work<json>("jobs", [](Context&, const json& body) { return body; });
      check(jobs.back().wait<json>() == body_);
    });
  }

  void tasks() {
    node_.work<std::string>("tasks", [this](Context& job, const std::string& feature) {
      for (std::size_t i = 0; i < times_; ++i) {
        if (feature == "step") job.step(std::to_string(i), [this] { return body_; });
        if (feature == "write") job.write("stream", body_);
      }
    });
    time_all("step", [&] { node_.add("tasks", "step").wait(); });
    std::optional<Job> writer;
    time_all("write", [&] { writer.emplace(node_.add("tasks", "write")).wait(); });
    std::vector<json> items;
    time_all("follow", [&] {
      writer->follow<json>("stream", [&](json item) { items.push_back(std::move(item)); });
    });
    check(items == std::vector(times_, body_));
  }

  void topics() {
    const Topic topic = node_.topic("topic");
    time_each("publish", [&] { topic.append(body_); });
    std::vector<json> values;
    time_all("read", [&] {
      while (values.size() < times_) {
        for (Record<json>& record : topic.read<json>({0, values.size()}))
          values.push_back(std::move(record.value));
      }
    });
    check(values == std::vector(times_, body_));
  }

  const json body_;
  const std::size_t times_;
  json seconds_;
  Node node_;
};

void run(std::span<char*> words) {
  if (words.size() != 3) fail("usage: muster-features FOLDER BODY_FILE TIMES");
  std::cout << Tour{words[0], json::parse(std::ifstream{words[1]}), parse_number(words[2])}.run();
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { muster::bench::run({argv + 1, argv + argc}); }
