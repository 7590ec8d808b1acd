// The commands that change or describe a topic: add, list, groups, seek and subscribe.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"
#include "runtime/model/topic.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t records_in_flight = 1'000;
constexpr std::size_t record_bytes_in_flight = 4 << 20;

Words record_words(const std::string& topic, std::string_view body, const std::string& key,
                   const std::string& dedup) {
  Words words{"TADD", topic, std::string{body}};
  if (!key.empty()) append(words, {"KEY", key});
  if (!dedup.empty()) append(words, {"DEDUP", dedup});
  return words;
}

std::string place_line(const Answer& place, bool json) {
  const auto partition = place.at(0).number();
  const auto offset = place.at(1).number();
  return json ? fmt::format("{{\"partition\":{},\"offset\":{}}}\n", partition, offset)
              : fmt::format("{} {}\n", partition, offset);
}

std::string key_in(const JobFile::Line& line, const std::string& field) {
  const auto read = read_json_object(line.body);
  const JsonMember* found = nullptr;
  if (const auto* members = std::get_if<0>(&read)) {
    for (const JsonMember& member : *members) {
      if (member.key == field) found = &member;
    }
  }
  if (found != nullptr && !found->is_exact) {
    throw Failure{
        fmt::format("line {}: '{}' {}", line.number, runtime::printable(field), inexact_value)};
  }
  if (found != nullptr && found->type == JsonType::string) return found->value;
  // However a number is spelled, it is the same key.
  if (found != nullptr && found->type == JsonType::number)
    return nlohmann::json::parse(found->value).dump();
  throw Failure{fmt::format("line {} has no text or number named '{}'", line.number,
                            runtime::printable(field))};
}

/// Sends one batch of a file, and returns the numbers of its lines.
std::vector<std::size_t> send_lines(const TopicAdd& add, JobFile& file, Connection& connection) {
  std::vector<std::size_t> lines;
  for (std::size_t bytes = 0; lines.size() < records_in_flight && bytes < record_bytes_in_flight;) {
    const auto line = file.next();
    if (!line) break;
    connection.send(
        record_words(add.topic, line->body, add.key_field ? key_in(*line, *add.key_field) : add.key,
                     add.dedup.empty() ? "" : add.dedup + ':' + std::to_string(line->number)));
    lines.push_back(line->number);
    bytes += line->body.size();
  }
  return lines;
}

void add_record_file(const TopicAdd& add, const std::string& path) {
  JobFile file{path};
  Client client{add.client};
  ProgressBar progress{"adding", file.jobs()};
  for (std::size_t added = 0;;) {
    std::vector<std::size_t> lines;
    try {
      lines = send_lines(add, file, client.connection());
    } catch (const Failure& failure) {
      throw Failure{failure.what() +
                    (added == 0
                         ? "\nNothing was added."
                         : fmt::format("\nOnly the lines up to line {} were added.", added))};
    }
    if (lines.empty()) return;
    std::string places;
    for (const std::size_t line : lines) {
      try {
        const Answer place = client.connection().receive(Client::patience);
        if (place.is_error()) throw Failure{describe_refusal(place)};
        places += place_line(place, add.client.json);
      } catch (const Failure& failure) {
        print(places);
        throw Failure{fmt::format(
            "line {}: {}\nThe lines before it were added, and those up to line {} may have been.",
            line, failure.what(), lines.back())};
      }
    }
    print(places);
    added = lines.back();
    progress.advance(lines.size());
  }
}

Answer topic_statistics(Client& client, const std::string& topic) {
  Answer statistics = client.read({"TSTAT", topic});
  if (statistics.is_null()) throw Failure{"there is no topic '" + runtime::printable(topic) + "'"};
  return statistics;
}

std::string number_cell(const Answer& record, std::string_view name) {
  const Answer& value = record.field(name);
  return value.is_null() ? "-" : std::to_string(value.number());
}

std::string name_cell(const Answer& record, std::string_view name) {
  const Answer& value = record.field(name);
  return value.is_null() ? "-" : runtime::printable(value.text());
}

/// A list of names and values as JSON, with those that TSTAT nests in it.
std::string nested_json(const Answer& record) {
  std::string json;
  for (std::size_t i = 0; i + 1 < record.list().size(); i += 2) {
    const std::string& name = record.at(i).text();
    const Answer& value = record.at(i + 1);
    json += (i == 0 ? "{" : ",") + json_string(name) + ':';
    if (name != "offsets" && name != "subscriptions" && name != "groups" && name != "positions") {
      json += json_answer(value);
      continue;
    }
    std::string items;
    for (const Answer& item : value.list()) items += (items.empty() ? "" : ",") + nested_json(item);
    json += '[' + items + ']';
  }
  return json + '}';
}

void print_json_list(const std::vector<Answer>& records) {
  std::string items;
  for (const Answer& record : records) items += (items.empty() ? "" : ",") + nested_json(record);
  print('[' + items + "]\n");
}

void print_groups(const std::vector<Answer>& groups, bool json) {
  if (json) return print_json_list(groups);
  Table table;
  table.add({"GROUP", "PARTITION", "HOLDER", "COMMITTED", "LAG"});
  for (const Answer& group : groups) {
    for (const Answer& seat : group.field("positions").list()) {
      table.add({name_cell(group, "name"), number_cell(seat, "partition"),
                 name_cell(seat, "holder"), number_cell(seat, "committed"),
                 number_cell(seat, "lag")});
    }
    if (const auto missed = group.field("missed").number(); missed > 0) {
      complain(fmt::format("group '{}' has missed {} past retention", name_cell(group, "name"),
                           runtime::counted(missed, "record", "records")));
    }
  }
  print(table.render());
}

}  // namespace

int run(const TopicAdd& add) {
  if (const auto error = check_record(runtime::AddRecord{add.topic, "", add.key, add.dedup}))
    throw UsageError{error->message};
  if (add.file) {
    add_record_file(add, *add.file);
    return exit_success;
  }
  const Words words =
      record_words(add.topic, read_operand(add.body.value_or("")), add.key, add.dedup);
  Client client{add.client};
  try {
    print(place_line(client.call(words), add.client.json));
  } catch (const Disconnected& failure) {
    throw Failure{std::string{failure.what()} + "; the record may have been added"};
  }
  return exit_success;
}

int run(const TopicList& list) {
  Client client{list.client};
  std::vector<std::string> names;
  std::string cursor = "0";
  do {
    const Answer page = client.read({"TSCAN", cursor, "COUNT", "1000"});
    cursor = page.at(0).text();
    for (const Answer& name : page.at(1).list()) names.push_back(name.text());
  } while (cursor != "0");
  std::sort(names.begin(), names.end());
  std::vector<Answer> topics;
  Table table;
  table.add({"TOPIC", "PARTITIONS", "RECORDS", "BYTES", "RETENTION", "GROUPS", "SUBSCRIPTIONS"});
  for (const std::string& name : names) {
    const Answer& topic = topics.emplace_back(topic_statistics(client, name));
    table.add({name_cell(topic, "name"), number_cell(topic, "partitions"),
               number_cell(topic, "records"), number_cell(topic, "bytes"),
               name_cell(topic, "retention"), std::to_string(topic.field("groups").list().size()),
               std::to_string(topic.field("subscriptions").list().size())});
  }
  list.client.json ? print_json_list(topics) : print(table.render());
  return exit_success;
}

int run(const TopicGroups& groups) {
  Client client{groups.client};
  print_groups(topic_statistics(client, groups.topic).field("groups").list(), groups.client.json);
  return exit_success;
}

int run(const TopicSeek& seek) {
  Words words{"TSEEK", seek.topic, seek.group};
  if (seek.partition) append(words, {"OFFSET", std::to_string(*seek.partition)});
  append(words, seek.to);
  Client client{seek.client};
  topic_statistics(client, seek.topic);  // A slip in its name must not make a topic.
  client.call(words);
  std::vector<Answer> groups = topic_statistics(client, seek.topic).field("groups").list();
  std::erase_if(groups,
                [&](const Answer& group) { return group.field("name").text() != seek.group; });
  print_groups(groups, seek.client.json);
  return exit_success;
}

int run(const TopicSubscribe& subscribe) {
  Words words{subscribe.ends ? "TUNSUBSCRIBE" : "TSUBSCRIBE", subscribe.topic, subscribe.queue};
  if (subscribe.from) append(words, {"FROM", *subscribe.from});
  Client{subscribe.client}.call(words);
  print(subscribe.client.json
            ? fmt::format("{{\"topic\":{},\"queue\":{},\"subscribed\":{}}}\n",
                          json_string(subscribe.topic), json_string(subscribe.queue),
                          !subscribe.ends)
            : fmt::format("{} {}\n", subscribe.ends ? "unsubscribed" : "subscribed",
                          runtime::printable(subscribe.queue)));
  return exit_success;
}

}  // namespace muster::cli
