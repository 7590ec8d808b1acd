// The two servers that speak RESP.

#include <initializer_list>
#include <set>
#include <string_view>
#include <utility>

#include "bench/lifecycle/client.hpp"
#include "bench/lifecycle/connection.hpp"
#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

class RespClient : public Client {
 public:
  explicit RespClient(const ClientOptions& options)
      : options_(options), window_(std::to_string(options.window)), connection_(options.port) {}

 protected:
  /// Writes a command: the words, then the ids of the jobs.
  void send(std::initializer_list<std::string_view> words, const std::vector<Job>& jobs = {}) {
    begin(words, jobs.size());
    for (const auto& job : jobs) write_bulk(job.id);
  }

  /// Writes the first words of a command that has `more` of them.
  void begin(std::initializer_list<std::string_view> words, std::size_t more) {
    connection_.write("*", std::to_string(words.size() + more), "\r\n");
    for (const auto word : words) write_bulk(word);
  }

  void write_bulk(std::string_view word) {
    connection_.write("$", std::to_string(word.size()), "\r\n", word, "\r\n");
  }

  /// The next reply, with its arrays flattened and its nulls dropped.
  std::vector<std::string> read_reply() {
    std::vector<std::string> leaves;
    for (std::size_t pending = 1; pending > 0; --pending) {
      const auto line = connection_.read_line();
      if (line.empty() || line[0] == '-') fail_on_reply(line);
      const auto rest = std::string_view(line).substr(1);
      if (rest == "-1") continue;
      switch (line[0]) {
        case '*': pending += parse_number(rest); break;
        case '$': leaves.push_back(connection_.read_block(parse_number(rest))); break;
        default: leaves.emplace_back(rest);
      }
    }
    return leaves;
  }

  void read_ids(std::size_t count) {
    for (; count > 0; --count) {
      if (read_reply().size() != 1) fail("the server did not answer an add with an id");
    }
  }

  void read_count(std::size_t expected) {
    if (read_reply() != std::vector{std::to_string(expected)}) {
      fail("the server did not acknowledge every job");
    }
  }

  const ClientOptions options_;
  const std::string window_;
  Connection connection_;
};

class Disque final : public RespClient {
 public:
  using RespClient::RespClient;

  void add(const std::vector<std::string>& bodies) override {
    for (const auto& body : bodies) {
      const auto more = options_of(turn_);
      begin({"ADDJOB", queue_of(turn_++), body, "10000"}, more.size());
      for (const auto& word : more) write_bulk(word);
    }
    read_ids(bodies.size());
  }

  /// With a spread, it follows its producer through the queues, a window of them at a time.
  std::vector<Job> fetch() override {
    const bool spread = options_.variety.spread != 0;
    if (due_.empty()) {
      while (due_.size() < (spread ? options_.window : 1)) due_.insert(queue_of(turn_++));
    }
    const std::string count = spread ? std::to_string(due_.size()) : window_;
    begin({"GETJOB", "TIMEOUT", "250", "COUNT", count, "FROM"}, due_.size());
    for (const auto& queue : due_) write_bulk(queue);
    auto reply = read_reply();  // (queue, id, body)...
    std::vector<Job> jobs;
    for (std::size_t i = 0; i + 2 < reply.size(); i += 3) {
      if (spread) due_.erase(reply[i]);
      jobs.push_back({std::move(reply[i + 1]), std::move(reply[i + 2])});
    }
    return jobs;
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    send({"ACKJOB"}, jobs);
    read_count(jobs.size());
  }

 private:
  [[nodiscard]] std::string queue_of(std::size_t turn) const {
    const std::size_t spread = options_.variety.spread;
    return spread == 0 ? options_.queue : options_.queue + '.' + std::to_string(turn % spread);
  }

  [[nodiscard]] std::vector<std::string> options_of(std::size_t turn) const {
    std::vector<std::string> words;
    const auto option = [&](const char* name, std::size_t values, std::size_t value) {
      if (values != 0) words.insert(words.end(), {name, std::to_string(value % values + 1)});
    };
    option("REPLICATE", options_.replicas, options_.replicas - 1);
    option("PRIORITY", options_.variety.priorities, turn);
    option("KEY", options_.variety.keys, first_key_ + turn);
    option("TENANT", options_.variety.tenants, turn);
    return words;
  }

  const std::size_t first_key_ = std::hash<std::string>{}(options_.name) >> 1;
  std::size_t turn_ = 0;
  std::set<std::string> due_;
};

class RedisStream final : public RespClient {
 public:
  using RespClient::RespClient;

  void create_queue() override {
    send({"XGROUP", "CREATE", options_.queue, "workers", "0", "MKSTREAM"});
    const auto line = connection_.read_line();
    if (line != "+OK" && !line.starts_with("-BUSYGROUP")) fail_on_reply(line);
  }

  void add(const std::vector<std::string>& bodies) override {
    for (const auto& body : bodies) send({"XADD", options_.queue, "*", "b", body});
    read_ids(bodies.size());
  }

  std::vector<Job> fetch() override {
    send({"XREADGROUP", "GROUP", "workers", options_.name, "COUNT", window_, "BLOCK", "250",
          "STREAMS", options_.queue, ">"});
    auto reply = read_reply();  // stream, (id, field, body)...
    std::vector<Job> jobs;
    for (std::size_t i = 1; i + 2 < reply.size(); i += 3) {
      jobs.push_back({std::move(reply[i]), std::move(reply[i + 2])});
    }
    return jobs;
  }

  // XACK alone would leave the entry in the stream. Both travel in one round trip.
  void acknowledge(const std::vector<Job>& jobs) override {
    send({"XACK", options_.queue, "workers"}, jobs);
    send({"XDEL", options_.queue}, jobs);
    read_count(jobs.size());
    read_count(jobs.size());
  }
};

}  // namespace

std::unique_ptr<Client> connect_disque(const ClientOptions& options) {
  return std::make_unique<Disque>(options);
}

std::unique_ptr<Client> connect_redis(const ClientOptions& options) {
  return std::make_unique<RedisStream>(options);
}

}  // namespace muster::bench
