// The subcommands for topics.

#include "cli/arguments/subcommands.hpp"
#include "runtime/model/text.hpp"
#include "runtime/model/topic.hpp"

namespace muster::cli {
namespace {

void describe_topic(Syntax& syntax, std::string& topic) {
  syntax.name("TOPIC", "", "The topic", topic)->required();
}

CLI::Option* describe_partition(Syntax& syntax, Text help,
                                std::optional<runtime::PartitionId>& partition) {
  return syntax.option("--partition", "N", help, [&partition](Text text) {
    partition = read_number("--partition", text, 0, runtime::limits::partitions - 1);
  });
}

runtime::Start read_start(std::string_view what, Text text) {
  using At = runtime::Start::At;
  if (runtime::equal_ignoring_case(text, "earliest")) return {.at = At::earliest};
  if (runtime::equal_ignoring_case(text, "latest")) return {.at = At::latest};
  if (const auto offset = runtime::parse_number(text)) return {.offset = *offset};
  if (const auto time = runtime::parse_time(text)) return {.at = At::time, .time = *time};
  refuse_value(what, "earliest, latest, an offset, or a time such as 2027-03-14T07:00:00Z", text);
}

void describe(Syntax syntax, TopicAdd& add) {
  describe_topic(syntax, add.topic);
  syntax.text("BODY", "", "The record's body; - reads it from standard input", add.body);
  auto* file = syntax.text("--file", "RECORDS.jsonl", "Append each line, a JSON value", add.file);
  auto* key = syntax.name("--key", "K", "Records of one key keep their order", add.key);
  syntax.text("--key-field", "NAME", "With --file: take each key from this field", add.key_field)
      ->needs(file)
      ->excludes(key);
  syntax.name("--dedup", "NAME", "Makes it safe to run again within the topic's window", add.dedup);
  syntax.literal(add.client);
  syntax.client(add.client, "Print one JSON object a line");
}

void complete(TopicAdd& add) {
  if (add.body.has_value() == add.file.has_value())
    throw UsageError{"topic add takes one of a BODY, - for standard input, or --file"};
}

void describe(Syntax syntax, TopicRead& read) {
  describe_topic(syntax, read.topic);
  auto* partition = describe_partition(syntax, "Only this partition", read.partition);
  auto* from =
      syntax.option("--from", "START", "earliest (the default), latest, an offset or a time",
                    [&read](Text text) { read.from = read_start("--from", text); });
  syntax
      .text("--group", "GROUP", "Go on where this group is, and commit what is printed", read.group)
      ->excludes(partition)
      ->excludes(from);
  syntax.number("--count", "Stop after this many records", read.count);
  syntax.flag("--follow", "Wait at the end for more", read.follow);
  syntax.literal(read.client);
  syntax.client(read.client, "Print one JSON object a line, with the offset, key and time");
}

void describe(Syntax syntax, TopicGroups& groups) {
  describe_topic(syntax, groups.topic);
  syntax.literal(groups.client);
}

void describe(Syntax syntax, TopicSeek& seek) {
  describe_topic(syntax, seek.topic);
  syntax.name("GROUP", "", "The group, which need not exist yet", seek.group)->required();
  syntax
      .option("START", "", "earliest, latest, a time, or an offset of --partition",
              [&seek](Text text) { seek.to = read_start("START", text); })
      ->required();
  describe_partition(syntax, "The partition whose offset it is", seek.partition);
  syntax.literal(seek.client);
}

void complete(TopicSeek& seek) {
  if ((seek.to.at == runtime::Start::At::offset) != seek.partition.has_value())
    throw UsageError{"an offset and --partition go together"};
}

void describe(Syntax syntax, TopicSubscribe& subscribe) {
  describe_topic(syntax, subscribe.topic);
  syntax.text("QUEUE", "", "The queue", subscribe.queue)->required();
  if (!subscribe.ends) {
    syntax.option("--from", "START", "earliest or latest (the default)", [&subscribe](Text text) {
      if (text != "earliest" && text != "latest")
        refuse_value("--from", "earliest or latest", text);
      subscribe.from_earliest = text == "earliest";
    });
    syntax.option("--filter", "TEXT", "Which records to take. An empty one takes all again",
                  [&subscribe](Text text) { subscribe.filter = text; });
    syntax.footer(
        "Example:\n  muster topic subscribe orders review --filter \"body.total >= 100\"");
  }
  syntax.literal(subscribe.client);
}

void describe_unsubscribe(Syntax syntax, TopicSubscribe& subscribe) {
  subscribe.ends = true;
  describe(syntax, subscribe);
}

void describe(Syntax syntax, TopicConfig& config) {
  describe_topic(syntax, config.topic);
  syntax.list("SETTING...", "Each is NAME=VALUE", config.settings);
  syntax.literal(config.client);
  syntax.footer("Example:\n  muster topic config orders partitions=8 retention=30d");
}

void describe(Syntax syntax, TopicDelete& removal) {
  describe_topic(syntax, removal.topic);
  syntax.yes(removal.confirmed);
  syntax.literal(removal.client);
}

}  // namespace

void add_topic_commands(Subcommands& all) {
  Subcommands topic = all.group("topic", "Append to a log, and read it");
  topic.add<TopicAdd>("add", "Append records, and print their partitions and offsets", describe,
                      complete);
  topic.add<TopicRead>("read", "Print records", describe);
  topic.add<TopicList>("list", "List the topics");
  topic.add<TopicGroups>("groups", "Show a topic's consumer groups, with their lag", describe);
  topic.add<TopicSeek>("seek", "Move a consumer group", describe, complete);
  topic.add<TopicSubscribe>("subscribe", "Make a job of each record", describe);
  topic.add<TopicSubscribe>("unsubscribe", "End a subscription", describe_unsubscribe);
  topic.add<TopicConfig>("config", "Read or change a topic's settings", describe);
  topic.add<TopicDelete>("delete", "Delete a topic with its records, groups and subscriptions",
                         describe);
}

}  // namespace muster::cli
