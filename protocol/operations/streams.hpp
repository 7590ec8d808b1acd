#pragma once

// The operations on a job's streams.

#include "protocol/spec.hpp"

namespace muster::protocol {

/// One server-sent event.
struct StreamEvent {
  std::uint64_t index = 0;
  std::string item;
};

extern const Spec<runtime::WriteStream, runtime::Done> write_stream;
extern const Spec<runtime::FollowStream, runtime::StreamItems> follow_stream;
/// Only HTTP has it.
extern const Spec<runtime::ReadStream, StreamEvent> stream_items;

}  // namespace muster::protocol
