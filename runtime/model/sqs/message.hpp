#pragma once

// What a job or a record carries, beside its body, when it has come as a message of the SQS or SNS
// API. These types are stored as declared here: see encoding.hpp before changing a field.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/id.hpp"
#include "runtime/model/sqs/declaration.hpp"
#include "runtime/model/time.hpp"

namespace muster::runtime {

struct Attribute {
  std::string name;
  std::string type;   ///< Such as "String", or "Binary.png".
  std::string value;  ///< A binary one is in base64.
};

struct Message {
  std::vector<Attribute> attributes;
  std::string group;    ///< Becomes the job's key in a FIFO queue, and its tenant in any other.
  std::string dedup;    ///< Its sender's name for it.
  std::string digest;   ///< Of the body. It stands in for `dedup` where the queue says so.
  std::string subject;  ///< For an envelope.
  std::string trace;    ///< An X-Ray header.
  std::string sender;
  std::optional<Millis> delay;  ///< Unset, the queue's.
  std::uint32_t bytes = 0;      ///< As the queue's limit counts them.

  // Set by shards. A move to a dead-letter queue makes a new job, and these keep the message's
  // identity across it. A grant has them all, even for a job that was not sent as a message.
  std::optional<JobId> id;
  std::optional<WallTime> sent;
  std::optional<WallTime> first_received;
  std::uint32_t receives = 0;  ///< In a job, those before it came to its queue.
  std::string source;          ///< The queue that it was moved from.
  Since<3, Fence> receipt;     ///< In a job, that of its latest receive.

  /// About how many bytes it takes.
  [[nodiscard]] std::size_t weight() const;
};

/// The rule of a declared queue that a client's message breaks.
std::optional<Error> check_message(const Declaration& declared, const Message& message);

/// A job that a move task has offered to another queue.
struct Offered {
  JobId job;
  std::string queue;  ///< Its own.
  std::uint64_t task = 0;
};

/// The letter with that queue's answer.
struct OfferAnswered {
  static constexpr FeatureLevel needs_level = 3;

  Offered offered;
  std::string by;
  bool taken = false;
};

/// Has a lease hand out its jobs as messages.
struct Receive {
  std::string name;  ///< If it has one, `RepeatReceive` finds the same jobs by it.
};

/// Has a subscription hand on its records as messages, and only while its queue is declared.
struct Delivery {
  bool enveloped = false;
  std::string topic_arn;               ///< For the envelope.
  Since<3, std::string> dead_letters;  ///< The queue that takes them while its own is not declared.
  Since<3, Labels> notes;
};

/// A record's id as a message, in the shape of a UUID.
std::string record_message_id(const TopicDeclaration& topic, std::uint16_t partition,
                              std::uint64_t offset);
/// Twenty digits, so that text sorts as the numbers do.
std::string sequence_number(std::uint64_t number);

}  // namespace muster::runtime
