#include "gateways/http/events.hpp"

#include <algorithm>
#include <utility>

#include "protocol/json/replies.hpp"
#include "protocol/operations/streams.hpp"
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

template <class Spec>
std::string event_of(const Spec& spec, std::uint64_t id, typename Spec::Value& value,
                     const typename Spec::RequestType& request) {
  std::string json;
  protocol::write_json(json, typename Spec::Answer{spec, value, request});
  return "id: " + std::to_string(id) + '\n' + data_line(std::move(json));
}

template <class Spec>
std::unique_ptr<protocol::Invocation> invocation_of(const Spec& spec,
                                                    const typename Spec::RequestType& request) {
  auto invocation = spec.invoke();
  spec.request_of(*invocation) = request;
  return invocation;
}

class RecordEvents final : public EventStream {
 public:
  RecordEvents(runtime::ReadRecords read, std::optional<std::uint64_t> from)
      : read_(std::move(read)) {
    if (from) read_.start = {.offset = *from};
  }

  [[nodiscard]] std::unique_ptr<protocol::Invocation> position() const override {
    return invocation_of(protocol::stream_records, read_);
  }

  [[nodiscard]] runtime::Operation next_operation() const override {
    // First fix where "latest" is, or a record that came between two reads would be missed.
    if (read_.start.at == Start::At::latest)
      return protocol::to_operation(runtime::ShowTopic{read_.topic, false});
    runtime::ReadRecords read = read_;
    read.wait = wait();
    return protocol::to_operation(std::move(read));
  }

  std::optional<web::Response> take(runtime::Reply& reply) override {
    if (read_.start.at == Start::At::latest) {
      const auto* topic = runtime::topic_reply<runtime::TopicInfo>(reply);
      const bool exists = topic != nullptr && read_.partition < topic->partitions.size();
      read_.start = {.offset = exists ? topic->partitions[read_.partition].end : 0};
      return std::nullopt;
    }
    std::string events;
    if (const auto* records = runtime::topic_reply<runtime::Records>(reply)) {
      protocol::each_record(*records, [&](protocol::TopicRecord record) {
        events += event_of(protocol::stream_records, record.offset, record, read_);
        read_.start = {.offset = record.offset + 1};
      });
    }
    return part(std::move(events));
  }

 private:
  runtime::ReadRecords read_;
};

class ItemEvents final : public EventStream {
 public:
  ItemEvents(runtime::ReadStream read, std::optional<std::uint64_t> from) : read_(std::move(read)) {
    read_.from = from.value_or(read_.from);
  }

  [[nodiscard]] std::unique_ptr<protocol::Invocation> position() const override {
    return invocation_of(protocol::stream_items, read_);
  }

  [[nodiscard]] runtime::Operation next_operation() const override {
    return runtime::FollowStream{read_, wait()};
  }

  std::optional<web::Response> take(runtime::Reply& reply) override {
    auto* page = std::get_if<runtime::StreamItems>(&reply);
    if (page == nullptr) return part({});
    // A browser asks again whenever a response ends. Only a 204 stops it.
    if (page->ended && page->items.empty() && read_.from > 0 && wait() == runtime::Millis{0})
      return web::Response{.status = 204};
    std::string events;
    read_.from = page->next - page->items.size();
    for (std::string& item : page->items) {
      protocol::StreamEvent event{read_.from++, std::move(item)};
      events += event_of(protocol::stream_items, event.index, event, read_);
    }
    if (page->ended)
      events += "id: " + std::to_string(read_.from) + "\nevent: end\n" + data_line("{}");
    return part(std::move(events), page->ended);
  }

 private:
  runtime::ReadStream read_;
};

}  // namespace

std::unique_ptr<EventStream> EventStream::open(protocol::Invocation& request,
                                               std::string_view last_event) {
  std::optional<std::uint64_t> from;
  if (!last_event.empty()) {
    const auto last = runtime::parse_number(last_event);
    if (!last || *last == UINT64_MAX)
      throw web::Problem{400, "ERR", "Last-Event-ID must be an offset"};
    from = *last + 1;
  }
  if (&request.spec == &protocol::stream_items)
    return std::make_unique<ItemEvents>(protocol::stream_items.request_of(request), from);
  return std::make_unique<RecordEvents>(protocol::stream_records.request_of(request), from);
}

web::Response EventStream::refusal(const web::Problem& problem) const {
  web::Response response = respond(problem);
  if (open_) response.body = "event: problem\n" + data_line(std::move(response.body));
  return response;
}

runtime::Millis EventStream::wait() const { return open_ ? keep_alive : runtime::Millis{0}; }

web::Response EventStream::part(std::string events, bool is_last) {
  open_ = true;
  return {.body = events.empty() ? ":\n\n" : std::move(events),
          .type = "text/event-stream",
          .endless = !is_last};
}

}  // namespace muster::http
