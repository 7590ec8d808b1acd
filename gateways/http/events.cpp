#include "gateways/http/events.hpp"

#include <algorithm>
#include <utility>

#include "protocol/json/replies.hpp"
#include "protocol/operations/topics.hpp"

namespace muster::http {
namespace {

using runtime::Start;

/// An idle stream gets a comment this often, so that no proxy takes it for dead.
constexpr std::chrono::seconds keep_alive{15};

/// A line break would end the data, and in JSON it can only be spacing.
std::string data_line(std::string json) {
  std::ranges::replace_if(
      json, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return "data: " + json + "\n\n";
}

}  // namespace

EventStream::EventStream(runtime::ReadRecords read, std::string_view last_event)
    : read_(std::move(read)) {
  if (last_event.empty()) return;
  const auto last = runtime::parse_number(last_event);
  if (!last || *last == UINT64_MAX)
    throw web::Problem{400, "ERR", "Last-Event-ID must be an offset"};
  read_.start = {.offset = *last + 1};
}

runtime::Operation EventStream::next_operation() const {
  // First fix where "latest" is, or a record that came between two reads would be missed.
  if (read_.start.at == Start::At::latest)
    return protocol::to_operation(runtime::ShowTopic{read_.topic, false});
  return protocol::to_operation(read_);
}

std::optional<web::Response> EventStream::take(runtime::Reply& reply) {
  if (read_.start.at == Start::At::latest) {
    const auto* topic = runtime::topic_reply<runtime::TopicInfo>(reply);
    const bool exists = topic != nullptr && read_.partition < topic->partitions.size();
    read_.start = {.offset = exists ? topic->partitions[read_.partition].end : 0};
    return std::nullopt;
  }
  std::string events;
  using Spec = std::remove_const_t<decltype(protocol::stream_records)>;
  if (const auto* records = runtime::topic_reply<runtime::Records>(reply)) {
    protocol::each_record(*records, [&](protocol::TopicRecord record) {
      std::string json;
      protocol::write_json(json, Spec::Answer{protocol::stream_records, record, read_});
      events += "id: " + std::to_string(record.offset) + '\n' + data_line(std::move(json));
      read_.start = {.offset = record.offset + 1};
    });
  }
  // The first read did not wait, so that a refusal could still be the response.
  open_ = true;
  read_.wait = keep_alive;
  return web::Response{.body = events.empty() ? ":\n\n" : std::move(events),
                       .type = "text/event-stream",
                       .endless = true};
}

web::Response EventStream::refusal(const web::Problem& problem) const {
  web::Response response = respond(problem);
  if (open_) response.body = "event: problem\n" + data_line(std::move(response.body));
  return response;
}

}  // namespace muster::http
