#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace muster::bench {

struct Job {
  std::string id;
  std::string body;
};

/// One connection to one queue. Each call returns only once the server has confirmed it.
class Client {
 public:
  virtual ~Client() = default;

  virtual void create_queue() {}
  virtual void add(const std::vector<std::string>& bodies) = 0;
  /// Up to a window of jobs, or none after a short wait.
  virtual std::vector<Job> fetch() = 0;
  virtual void acknowledge(const std::vector<Job>& jobs) = 0;
};

struct ClientOptions {
  std::uint16_t port;
  std::string queue;
  std::string name;  ///< Unique among the server's clients.
  std::size_t window;
  std::size_t replicas;  ///< 0 leaves it to the server.
};

using Protocol = std::unique_ptr<Client> (*)(const ClientOptions&);

/// Muster, and Disque itself.
std::unique_ptr<Client> connect_disque(const ClientOptions& options);
/// A Redis stream with one consumer group.
std::unique_ptr<Client> connect_redis(const ClientOptions& options);
std::unique_ptr<Client> connect_beanstalkd(const ClientOptions& options);
/// A JetStream work queue with one pull consumer.
std::unique_ptr<Client> connect_nats(const ClientOptions& options);
/// A RabbitMQ quorum queue. Its protocol confirms no acknowledgement.
std::unique_ptr<Client> connect_amqp(const ClientOptions& options);

}  // namespace muster::bench
