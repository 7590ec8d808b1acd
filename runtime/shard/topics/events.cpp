#include "runtime/shard/topics/events.hpp"

#include "runtime/model/text.hpp"
#include "runtime/shard/topics/notifications.hpp"
#include "runtime/shard/topics/topics.hpp"

namespace muster::runtime {
namespace {

std::string json_string(std::string_view bytes) {
  std::string json;
  append_quoted(json, printable(bytes, limits::name_bytes));
  return json;
}

}  // namespace

void publish_event(Turn& turn, const Queue& queue, const Job& job) {
  const std::string& topic = *queue.settings.events_topic;
  // Or a queue that subscribes to its own events, however indirectly, would never come to rest.
  if (topic.empty() || job.options.from_event) return;
  const std::string id = to_string(job.id);
  std::string body = R"({"id":")" + id + R"(","queue":)" + json_string(queue.name) +
                     R"(,"status":)" + json_string(name(job.status)) + R"(,"attempt":)" +
                     std::to_string(job.attempt);
  if (!job.error.empty() && job.status != Status::running && job.status != Status::succeeded)
    body += R"(,"error":)" + json_string(job.error);
  emit(turn, {.topic = topic, .body = body + '}', .key = id, .is_event = true});
}

}  // namespace muster::runtime
