// The two servers that speak RESP.

#include <initializer_list>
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
    connection_.write("*", std::to_string(words.size() + jobs.size()), "\r\n");
    for (const auto word : words) write_bulk(word);
    for (const auto& job : jobs) write_bulk(job.id);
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

 private:
  void write_bulk(std::string_view word) {
    connection_.write("$", std::to_string(word.size()), "\r\n", word, "\r\n");
  }
};

class Disque final : public RespClient {
 public:
  using RespClient::RespClient;

  void add(const std::vector<std::string>& bodies) override {
    const auto replicas = std::to_string(options_.replicas);
    for (const auto& body : bodies) {
      if (options_.replicas == 0) {
        send({"ADDJOB", options_.queue, body, "10000"});
      } else {
        send({"ADDJOB", options_.queue, body, "10000", "REPLICATE", replicas});
      }
    }
    read_ids(bodies.size());
  }

  std::vector<Job> fetch() override {
    send({"GETJOB", "TIMEOUT", "250", "COUNT", window_, "FROM", options_.queue});
    auto reply = read_reply();  // (queue, id, body)...
    std::vector<Job> jobs;
    for (std::size_t i = 0; i + 2 < reply.size(); i += 3) {
      jobs.push_back({std::move(reply[i + 1]), std::move(reply[i + 2])});
    }
    return jobs;
  }

  void acknowledge(const std::vector<Job>& jobs) override {
    send({"ACKJOB"}, jobs);
    read_count(jobs.size());
  }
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
