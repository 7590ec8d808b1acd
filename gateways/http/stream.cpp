#include "gateways/http/stream.hpp"

#include <algorithm>
#include <utility>

#include "runtime/model/text.hpp"

namespace muster::http {
namespace {

/// A line break would end the data, and in JSON it can only be spacing.
std::string data_line(std::string json) {
  std::ranges::replace_if(
      json, [](char byte) { return byte == '\n' || byte == '\r'; }, ' ');
  return "data: " + json + "\n\n";
}

struct EventStream {
  const Shape* record;
  Words read;
  bool open = false;

  std::string& offset() { return read.at(3); }

  /// The first read does not wait, so that a refusal can still be the response.
  [[nodiscard]] Step ask() const {
    Words words = read;
    if (open) words.insert(words.end(), {"TIMEOUT", "15000"});
    return {.commands = {std::move(words)}, .then = *this};
  }

  Step operator()(std::span<const Value> replies) {
    const Value& reply = replies.front();
    if (reply.kind == Value::Kind::error) {
      if (!open) throw problem_of(reply.bytes);
      return {.more = "event: problem\n" + data_line(respond(problem_of(reply.bytes)).body)};
    }
    std::string events;
    for (const Value& item : reply.items) {
      const std::string& id = item.items.at(1).bytes;
      events += "id: " + id + '\n' + data_line(render(*record, item));
      offset() = std::to_string(runtime::parse_number(id).value() + 1);
    }
    const bool was_open = std::exchange(open, true);
    Step step = ask();
    if (!was_open) step.response = Response{.type = "text/event-stream", .endless = true};
    step.more = events.empty() ? ":\n\n" : std::move(events);
    return step;
  }
};

/// Fixes where "latest" is, or a record that came between two reads would be missed.
Step from_the_end(EventStream stream) {
  return {.commands = {{"TSTAT", stream.read.at(1)}},
          .then = [stream](std::span<const Value> replies) mutable {
            if (replies.front().kind == Value::Kind::error) throw problem_of(replies.front().bytes);
            stream.offset() = "0";
            for (const Value& partition : replies.front()["offsets"].items) {
              if (runtime::parse_number(partition["partition"].bytes) ==
                  runtime::parse_number(stream.read.at(2))) {
                stream.offset() = partition["end"].bytes;
              }
            }
            return stream.ask();
          }};
}

}  // namespace

Step open_stream(const Shape& record, Words read, std::string_view last_event) {
  EventStream stream{&record, std::move(read)};
  if (!last_event.empty()) {
    const auto last = runtime::parse_number(last_event);
    if (!last || *last == UINT64_MAX) throw Problem{400, "ERR", "Last-Event-ID must be an offset"};
    stream.offset() = std::to_string(*last + 1);
  }
  if (runtime::equal_ignoring_case(stream.offset(), "latest")) return from_the_end(stream);
  return stream.ask();
}

}  // namespace muster::http
