#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cli/load/client.hpp"

namespace muster::bench {

using load::Client;
using load::Job;

/// What only Muster is asked to do. Each says among how many values the jobs take turns.
struct Variety {
  std::size_t spread = 0;  ///< Queues.
  std::size_t priorities = 0;
  std::size_t keys = 0;
  std::size_t tenants = 0;
};

struct ClientOptions {
  std::uint16_t port = 0;
  std::string queue;
  std::string name;  ///< Unique among the server's clients.
  std::size_t window = 0;
  std::size_t replicas = 0;  ///< 0 leaves it to the server.
  Variety variety;
};

using Protocol = std::unique_ptr<Client> (*)(const ClientOptions&);

/// Muster, and Disque itself.
std::unique_ptr<Client> connect_disque(const ClientOptions& options);
/// Muster's HTTP API, and its SQS API, whose window is at most ten.
std::unique_ptr<Client> connect_http(const ClientOptions& options);
std::unique_ptr<Client> connect_sqs(const ClientOptions& options);
/// A Redis stream with one consumer group.
std::unique_ptr<Client> connect_redis(const ClientOptions& options);
std::unique_ptr<Client> connect_beanstalkd(const ClientOptions& options);
/// A JetStream work queue with one pull consumer.
std::unique_ptr<Client> connect_nats(const ClientOptions& options);
/// A RabbitMQ quorum queue. Its protocol confirms no acknowledgement.
std::unique_ptr<Client> connect_amqp(const ClientOptions& options);

}  // namespace muster::bench
