#include "protocol/operations/streams.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

void place_in_stream(Parameters& in, runtime::ReadStream& read) {
  in.job(read.id);
  in.argument<Name>("stream", "the stream's name", read.stream);
  in.option<Number<>>("FROM n", read.from);
}

}  // namespace

constexpr Spec<runtime::WriteStream, runtime::Done> write_stream{
    {.command = "WRITE",
     .summary = "Append items to one of a job's streams",
     .roles = workers,
     .scope = Scope::named,
     .route = {"writeStream", "POST /leases/{token}/streams/{stream}"}},
    [](Parameters& in, runtime::WriteStream& write) {
      in.token(write.job);
      in.argument<Name>("stream", "the stream's name", write.stream);
      in.argument<Payload>("items", "the item", write.items).many().shown_as("item...");
    },
    reply_ok};

constexpr Spec<runtime::FollowStream, runtime::StreamItems> follow_stream{
    {.command = "FOLLOW",
     .summary = "Read one of a job's streams, waiting for an item if need be",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"followStream", "GET /jobs/{id}/streams/{stream}"}},
    [](Parameters& in, runtime::FollowStream& follow) {
      place_in_stream(in, follow.read);
      in.option<HowMany>("COUNT n", follow.read.count);
      in.option<Timeout>("TIMEOUT ms", follow.wait);
    },
    [](ReplyVisitor& out, runtime::StreamItems& page) {
      out.tuple();
      out.field("next", page.next);
      out.list("items", page.items,
               [](ReplyVisitor& each, std::string& item) { each.payload("item", item); });
      out.field("ended", page.ended);
    }};

constexpr Spec<runtime::ReadStream, StreamEvent> stream_items{
    {.command = "FOLLOW",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"streamItems", "GET /jobs/{id}/streams/{stream}/events", false, /*streams=*/true},
     .is_http_only = true},
    place_in_stream,
    [](ReplyVisitor& out, StreamEvent& event) {
      out.record();
      out.field("index", event.index);
      out.payload("item", event.item);
    },
    by_planner};

constexpr auto stream_specs =
    std::to_array<const AnySpec*>({&write_stream, &follow_stream, &stream_items});
constexpr Group stream_operations{"streams", stream_specs};

}  // namespace muster::protocol
