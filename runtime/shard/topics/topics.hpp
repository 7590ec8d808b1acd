#pragma once

// A topic comes to exist when it is first needed. Its home decides its settings and subscriptions,
// and sends a copy to each shard that has partitions of it.

#include <string>

#include "runtime/shard/turn.hpp"

namespace muster::runtime {

Reply apply(Turn& turn, AddRecord&& record);
Reply apply(Turn& turn, OpenTopic&& open);
Reply apply(Turn& turn, ConfigureTopic&& configure);
Reply apply(Turn& turn, Subscribe&& subscribe);
Reply apply(Turn& turn, Unsubscribe&& unsubscribe);
Reply apply(Turn& turn, DeclareTopic&& declare);
Reply apply(Turn& turn, DropTopic&& drop);
Reply apply(Turn& turn, TopicCopy&& copy);
/// Any of these, or of those in groups.hpp.
Reply apply(Turn& turn, TopicCommand&& command);
void apply_letter(Turn& turn, TopicLetter&& letter);

/// Appends a record that results from a committed change, and so cannot be refused.
/// It goes by way of its topic's home, and so keeps its order among this shard's others.
void emit(Turn& turn, AddRecord&& record);

/// Follows up on the partitions that have gained records, once for all the commands of an entry.
void settle_partitions(Turn& turn);

TopicRow& open_topic(Turn& turn, const std::string& name);
/// Brings a topic's partitions on this shard into line with what its home has decided.
void adopt_topic(Turn& turn, TopicRow& topic, TopicCopy copy);

}  // namespace muster::runtime
