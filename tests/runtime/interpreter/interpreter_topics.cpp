// The steps of a scenario that are about topics.

#include <stdexcept>

#include "runtime/model/packed_records.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

Start start_of(const std::string& word, WallTime now) {
  if (word == "earliest") return {.at = Start::At::earliest};
  if (word == "latest") return {.at = Start::At::latest};
  if (!word.starts_with('-')) return {.offset = std::stoull(word)};
  return {.at = Start::At::time, .time = now - parse_duration(word.substr(1)).value_or(Millis{0})};
}

PartitionId partition_of(const std::string& word) {
  return static_cast<PartitionId>(std::stoul(word));
}

TopicCommand record_step(Step& step) {
  AddRecord record{step.words.at(0), step.words.at(1), step.text("key").value_or(""),
                   step.text("dedup").value_or("")};
  const std::string padding(step.number("padding").value_or(0), ' ');
  if (const auto count = step.number("batch-of")) {
    for (std::uint32_t n = 2; n <= *count; ++n)
      record.more_bodies.push_back(record.body + std::to_string(n) + padding);
    record.body += '1';
  }
  record.body += padding;
  return record;
}

TopicCommand settings_step(Step& step) {
  ConfigureTopic configure{step.words.at(0)};
  for (const auto& [name, value] : std::exchange(step.options, {})) {
    if (auto error = parse_setting(configure.change, name, value))
      throw std::invalid_argument{error->message};
  }
  return configure;
}

std::string records_word(const Records& records) {
  std::vector<std::string> bodies;
  for (const RecordRun& run : records.runs) {
    for_each_record(run, [&](Offset /*offset*/, const RecordView& record) {
      bodies.emplace_back(record.body.substr(0, record.body.find(' ')));
    });
  }
  const Generation generation = records.progress.generation;
  return (generation > 0 ? std::to_string(generation) + ": " : "") +
         (bodies.size() > 20 ? bodies.front() + " to " + bodies.back() : join(bodies));
}

std::string info_word(const TopicInfo& topic) {
  using std::to_string;
  std::vector<std::string> words;
  for (const PartitionInfo& partition : topic.partitions)
    words.push_back(to_string(partition.earliest) + '-' + to_string(partition.end));
  for (const SubscriptionInfo& subscription : topic.subscriptions)
    words.push_back(subscription.queue + " lags " + to_string(subscription.lag));
  for (const GroupInfo& group : topic.groups) {
    std::string holders;
    std::uint64_t lag = 0;
    std::uint64_t missed = 0;
    for (const Seat& seat : group.seats) {
      holders += seat.holder.empty() ? "-" : seat.holder;
      lag += lag_of(seat, topic.partitions.at(seat.partition));
      missed += missed_by(seat, topic.partitions.at(seat.partition));
    }
    words.push_back(group.name + '[' + holders + "] lags " + to_string(lag) +
                    (missed > 0 ? " missed " + to_string(missed) : ""));
  }
  return join(words);
}

}  // namespace

std::optional<Operation> Interpreter::topic_operation(Step& step) {
  const std::string& verb = step.verb;
  const auto word = [&](std::size_t index) { return step.words.at(index); };
  const auto as_command = [](TopicCommand command) { return Operation{Command{command}}; };
  if (verb == "append") return as_command(record_step(step));
  if (verb == "topic-config") return as_command(settings_step(step));
  if (verb == "subscribe") {
    Subscribe subscribe{word(0), word(1), step.flag("earliest")};
    if (const auto form = step.text("form")) subscribe.delivery = Delivery{form != "raw", "arn"};
    if (const auto queue = step.text("otherwise")) subscribe.delivery.edit().dead_letters = *queue;
    if (const auto filter = step.text("filter"))
      subscribe.filter = *filter == "none" ? "" : *filter;
    return as_command(subscribe);
  }
  if (verb == "unsubscribe") return as_command(Unsubscribe{word(0), word(1)});
  if (verb == "leave") return as_command(LeaveGroup{word(0), word(1), word(2)});
  if (verb == "delete-group") return as_command(DeleteGroup{word(0), word(1)});
  if (verb == "commit") {
    return as_command(CommitOffset{word(0), word(1), word(2), std::stoull(word(3)),
                                   partition_of(word(4)), std::stoull(word(5))});
  }
  if (verb == "seek") {
    SeekGroup seek{word(0), word(1), start_of(word(2), rig_->wall())};
    if (const auto partition = step.text("partition")) seek.partition = partition_of(*partition);
    return as_command(seek);
  }
  if (verb == "emit") {
    return Command{Finish{.job = job(word(0)),
                          .records = {{word(1), word(2), step.text("key").value_or("")}}}};
  }
  if (verb == "topic") return Query{TopicQuery{ShowTopic{word(0)}}};
  if (verb != "read" && verb != "poll") return std::nullopt;
  const std::uint32_t count = step.number("count").value_or(limits::records_per_reply);
  const Millis wait = step.duration("wait").value_or(Millis{0});
  if (verb == "read") {
    return TopicFetch{
        ReadRecords{word(0), partition_of(word(1)), start_of(word(2), rig_->wall()), count, wait}};
  }
  return TopicFetch{PollGroup{{word(0), word(1), word(2), step.duration("lease")},
                              step.flag("on") ? last_poll_ : Progress{},
                              count,
                              wait}};
}

std::optional<std::string> Interpreter::topic_word(const Reply& reply) {
  if (const auto* added = topic_reply<RecordAdded>(reply))
    return std::to_string(added->partition) + ':' + std::to_string(added->offset);
  if (const auto* topic = topic_reply<TopicInfo>(reply)) return info_word(*topic);
  const auto* records = topic_reply<Records>(reply);
  if (records == nullptr) return std::nullopt;
  if (records->progress.generation > 0) last_poll_ = records->progress;
  return records_word(*records);
}

}  // namespace muster::runtime::test
