// Sending messages to a queue. Its shard knows the queue's terms, and holds them to those.

#include <array>

#include "gateways/sqs/actions.hpp"
#include "gateways/sqs/batch.hpp"
#include "gateways/sqs/catalogue.hpp"
#include "gateways/sqs/contents.hpp"
#include "gateways/sqs/digests.hpp"
#include "gateways/sqs/limits.hpp"

namespace muster::sqs {
namespace {

/// The only system attribute that a sender may set.
std::vector<runtime::Attribute> read_trace(const Input& input) {
  auto attributes = read_attributes(input, "MessageSystemAttributes", "MessageSystemAttribute");
  for (const runtime::Attribute& each : attributes) {
    if (each.name == "AWSTraceHeader" && each.type == "String" &&
        each.value.size() <= limits::trace_bytes)
      continue;
    throw Fault{codes::invalid_value,
                "the only system attribute is AWSTraceHeader, a String of up to 1024 bytes"};
  }
  return attributes;
}

/// With `terms`, it refuses now what the queue would.
Entry read_sending(const Call& call, const std::string& queue, const Input& input,
                   const runtime::Declaration* terms = nullptr) {
  runtime::NewJob job{queue, input.need("MessageBody")};
  runtime::Message& message = job.options.message.edit() =
      read_message(call, input, job.body, queue);
  const auto delay = input.number("DelaySeconds", {0, limits::delay_seconds});
  if (is_fifo(queue) && delay > 0U)
    throw Fault{codes::invalid_value, "a FIFO queue takes DelaySeconds only for the whole queue"};
  if (delay && !is_fifo(queue)) message.delay = in_seconds(*delay);
  if (const auto refusal = terms != nullptr ? check_message(*terms, message) : std::nullopt)
    throw Fault{*refusal};

  Json sums{{"MD5OfMessageBody", md5_of(job.body)}};
  if (!message.attributes.empty())
    sums["MD5OfMessageAttributes"] = md5_of_attributes(message.attributes);
  if (const auto trace = read_trace(input); !trace.empty()) {
    message.trace = trace.front().value;
    sums["MD5OfMessageSystemAttributes"] = md5_of_attributes(trace);
  }
  const std::size_t bytes = message.bytes;
  return {runtime::Command{runtime::Add{std::move(job)}},
          [sums = std::move(sums), fifo = is_fifo(queue)](runtime::Reply& reply) {
            const runtime::JobId id = expect<runtime::Added>(reply).id;
            Json result = sums;
            result["MessageId"] = to_uuid(id);
            if (fifo) result["SequenceNumber"] = runtime::sequence_number(id.number);
            return result;
          },
          bytes};
}

Step send_message(const Call& call) {
  return run_one(read_sending(call, call.queue(), call.input));
}

Step send_batch(const Call& call) {
  const std::string queue = call.queue();
  if (!is_fifo(queue)) {
    return run_batch(call, entries_of(call),
                     [&](const Input& input) { return read_sending(call, queue, input); },
                     {runtime::limits::message_bytes});
  }
  return with_queue(queue, [&call](const runtime::QueueInfo& fifo) {
    const auto read = [&](const Input& input) {
      return read_sending(call, fifo.name, input, &*fifo.declared);
    };
    return run_batch(call, entries_of(call), read, {runtime::limits::message_bytes, true});
  });
}

}  // namespace

std::span<const Action> sending_actions() {
  static constexpr auto actions = std::to_array<Action>({
      {"SendMessage", For::senders, send_message},
      {"SendMessageBatch", For::senders, send_batch},
  });
  return actions;
}

}  // namespace muster::sqs
