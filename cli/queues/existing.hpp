#pragma once

// For the commands to which a missing queue or topic is an error.

#include "cli/connect.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/topics.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {

inline Failure there_is_no(const std::string& noun, const std::string& name) {
  return Failure{"there is no " + noun + " '" + runtime::printable(name) + "'"};
}

inline runtime::QueueInfo existing_queue(client::Client& client, const std::string& name) {
  auto queue = client.call(protocol::get_queue, {name});
  if (!queue) throw there_is_no("queue", name);
  return std::move(*queue);
}

inline protocol::TopicReport existing_topic(client::Client& client, const std::string& name) {
  auto report = client.call(protocol::get_topic, {name});
  if (!report) throw there_is_no("topic", name);
  return std::move(*report);
}

}  // namespace muster::cli
