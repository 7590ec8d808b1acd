// The commands that change or describe a topic: add, list, groups, seek and subscribe.

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/connect.hpp"
#include "cli/input/input.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/output/json.hpp"
#include "cli/output/progress.hpp"
#include "cli/output/terminal.hpp"
#include "cli/queues/existing.hpp"
#include "cli/scan.hpp"
#include "protocol/operations/topics.hpp"
#include "runtime/model/filter/filter.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t records_in_flight = 1'000;
constexpr std::size_t record_bytes_in_flight = 4 << 20;

std::string place_line(runtime::RecordAdded place, bool json) {
  return json ? json_reply(protocol::add_record, place) + '\n'
              : fmt::format("{} {}\n", place.partition, place.offset);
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
std::vector<std::size_t> send_lines(const TopicAdd& add, JobFile& file, client::Client& client) {
  std::vector<std::size_t> lines;
  for (std::size_t bytes = 0; lines.size() < records_in_flight && bytes < record_bytes_in_flight;) {
    const auto line = file.next();
    if (!line) break;
    client.send(protocol::add_record,
                {add.topic, std::string{line->body},
                 add.key_field ? key_in(*line, *add.key_field) : add.key,
                 add.dedup.empty() ? "" : add.dedup + ':' + std::to_string(line->number)});
    lines.push_back(line->number);
    bytes += line->body.size();
  }
  return lines;
}

void add_record_file(const TopicAdd& add, const std::string& path) {
  JobFile file{path};
  auto client = connect(add.client);
  ProgressBar progress{"adding", file.jobs()};
  for (std::size_t added = 0;;) {
    std::vector<std::size_t> lines;
    try {
      lines = send_lines(add, file, client);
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
        places +=
            place_line(client::accepted(client.receive(protocol::add_record)), add.client.json);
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

void print_groups(protocol::TopicReport report, bool json) {
  const auto declare = [&report](ReplyVisitor& out, runtime::GroupInfo& group) {
    reply_group(out, report, group);
  };
  if (json) return print(json_list(report.topic.groups, declare) + '\n');
  Table table;
  table.add({"GROUP", "PARTITION", "HOLDER", "COMMITTED", "LAG"});
  for (const runtime::GroupInfo& group : report.topic.groups) {
    const std::string name = runtime::printable(group.name);
    for (const runtime::Seat& seat : group.seats) {
      table.add({name, std::to_string(seat.partition),
                 seat.holder.empty() ? "-" : runtime::printable(seat.holder),
                 seat.committed ? std::to_string(*seat.committed) : "-",
                 std::to_string(protocol::seat_lag(report.topic, seat))});
    }
    if (const std::uint64_t missed = report.missed[group.name]; missed > 0) {
      complain(fmt::format("group '{}' has missed {} past retention", name,
                           runtime::counted(missed, "record", "records")));
    }
  }
  print(table.render());
}

std::string topics_text(const std::vector<protocol::TopicReport>& reports) {
  Table table;
  table.add({"TOPIC", "PARTITIONS", "RECORDS", "BYTES", "RETENTION", "GROUPS", "SUBSCRIPTIONS"});
  for (const protocol::TopicReport& report : reports) {
    const runtime::TopicInfo& topic = report.topic;
    const auto retention = topic.settings.retention.value_or(runtime::defaults::topic_retention);
    table.add({runtime::printable(topic.name), std::to_string(topic.settings.width()),
               std::to_string(protocol::records_in(topic)),
               std::to_string(protocol::bytes_in(topic)),
               retention.count() == 0 ? "forever" : runtime::format_duration(retention),
               std::to_string(topic.groups.size()), std::to_string(topic.subscriptions.size())});
  }
  return table.render();
}

}  // namespace

int run(const TopicAdd& add) {
  if (const auto error = check_record(runtime::AddRecord{add.topic, "", add.key, add.dedup}))
    throw UsageError{error->message};
  if (add.file) {
    add_record_file(add, *add.file);
    return exit_success;
  }
  const runtime::AddRecord record{add.topic, read_operand(add.body.value_or("")), add.key,
                                  add.dedup};
  auto client = connect(add.client);
  try {
    print(place_line(client.call(protocol::add_record, record), add.client.json));
  } catch (const client::Disconnected& failure) {
    throw Failure{std::string{failure.what()} + "; the record may have been added"};
  }
  return exit_success;
}

int run(const TopicList& list) {
  auto client = connect(list.client);
  std::set<std::string> names;
  scan_pages(client, protocol::list_topics, {}, [&names](const runtime::TopicPage& page) {
    names.insert(page.topics.begin(), page.topics.end());
    return true;
  });
  std::vector<protocol::TopicReport> topics;
  topics.reserve(names.size());
  for (const std::string& name : names) {
    // It may have been deleted meanwhile.
    if (auto topic = client.call(protocol::get_topic, {name})) topics.push_back(std::move(*topic));
  }
  print(list.client.json ? json_list(topics, protocol::reply_topic) + '\n' : topics_text(topics));
  return exit_success;
}

int run(const TopicGroups& groups) {
  auto client = connect(groups.client);
  print_groups(existing_topic(client, groups.topic), groups.client.json);
  return exit_success;
}

int run(const TopicSeek& seek) {
  auto client = connect(seek.client);
  existing_topic(client, seek.topic);  // A seek would make a topic of a misspelt name.
  client.call(protocol::seek_group, {seek.topic, seek.group, seek.to, seek.partition});
  protocol::TopicReport report = existing_topic(client, seek.topic);
  std::erase_if(report.topic.groups, [&](const auto& group) { return group.name != seek.group; });
  print_groups(std::move(report), seek.client.json);
  return exit_success;
}

int run(const TopicSubscribe& subscribe) {
  runtime::Subscribe request{subscribe.topic, subscribe.queue, subscribe.from_earliest};
  if (subscribe.filter) {
    if (auto filter = runtime::Filter::parse(*subscribe.filter); !filter)
      throw UsageError{filter.error().message};
    request.filter = *subscribe.filter;
  }
  auto client = connect(subscribe.client);
  if (subscribe.ends) {
    client.call(protocol::unsubscribe_queue, {subscribe.topic, subscribe.queue});
  } else {
    client.call(protocol::subscribe_queue, request);
  }
  print(subscribe.client.json
            ? fmt::format("{{\"topic\":{},\"queue\":{},\"subscribed\":{}}}\n",
                          json_string(subscribe.topic), json_string(subscribe.queue),
                          !subscribe.ends)
            : fmt::format("{} {}\n", subscribe.ends ? "unsubscribed" : "subscribed",
                          runtime::printable(subscribe.queue)));
  return exit_success;
}

}  // namespace muster::cli
