#include "cli/apply/declarations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/input/json_file.hpp"
#include "cli/jobs/cron.hpp"
#include "cli/jobs/job_options.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/cron/cron_rules.hpp"

namespace muster::cli {
namespace {

using runtime::printable;
using KeyNames = std::vector<std::string>;

constexpr std::size_t most_declared_bytes = 64 << 20;

KeyNames keys_of(const auto& settings, const char* another) {
  KeyNames keys;
  for (const auto& setting : settings) keys.emplace_back(setting.first);
  keys.emplace_back(another);
  return keys;
}

KeyNames schedule_keys() {
  KeyNames keys;
  for (const auto& field : schedule_fields({}, {})) keys.push_back(field.first);
  runtime::JobOptions options;
  for (const protocol::Parameter& option : protocol::bind_job_options(options)) {
    if (option.label == "at" || option.label == "name") continue;
    std::ranges::move(protocol::value_labels(option), std::back_inserter(keys));
  }
  return keys;
}

void refuse_error(const std::optional<runtime::Error>& error) {
  if (error) throw UsageError{error->message};
}

std::string quoted_key(const JsonMember& member) {
  return member.key.empty() ? "an item" : '"' + printable(member.key) + '"';
}

void require_type(const JsonMember& member, JsonType type) {
  if (member.type == type) return;
  throw UsageError{fmt::format("{} must be {}, not {}", quoted_key(member), type_name(type),
                               type_name(member.type))};
}

/// A value as a flag would have it.
const std::string& scalar_of(const JsonMember& member) {
  if (member.type == JsonType::boolean && (member.key == "actors" || member.key == "actor"))
    return member.value;
  if (member.type != JsonType::number && member.type != JsonType::string) {
    throw UsageError{fmt::format("{} must be a string or a number, not {}", quoted_key(member),
                                 type_name(member.type))};
  }
  if (!member.is_exact) throw UsageError{quoted_key(member) + ' ' + inexact_value};
  return member.value;
}

/// Walks the file. Whatever it calls throws a `UsageError` without a place, which it then adds.
class DeclarationReader {
 public:
  explicit DeclarationReader(std::string file) : file_(std::move(file)) {}

  Declarations read(const std::vector<JsonMember>& sections) && {
    note_fault([&] {
      each_member(sections, {"queues", "topics", "schedules"}, [&](const JsonMember& section) {
        require_type(section, JsonType::object);
        read_section(section);
        entry_.clear();
      });
    });
    if (!faults_.empty()) throw UsageError{list_faults(faults_)};
    return std::move(all_);
  }

 private:
  void read_section(const JsonMember& section) {
    const std::string noun = section.key.substr(0, section.key.size() - 1);
    std::map<std::string, std::size_t> lines;
    for (const JsonMember& entry : parts_of(section)) {
      entry_ = fmt::format(": {} '{}'", noun, printable(entry.key));
      note_fault([&] {
        enter(entry, lines);
        read_name("its name", entry.key);
        require_type(entry, JsonType::object);
        if (noun == "queue") read_queue(entry);
        if (noun == "topic") read_topic(entry);
        if (noun == "schedule") read_schedule(entry);
      });
    }
  }

  void read_queue(const JsonMember& entry) {
    DeclaredQueue queue{place(), entry.key};
    each_member(entry, queue_keys_, [&](const JsonMember& member) {
      if (member.key == "tenants") return read_tenants(member, queue);
      std::string text = scalar_of(member);
      if (member.type == JsonType::boolean) text = text == "true" ? "yes" : "no";
      refuse_error(parse_setting(queue.settings, member.key, text));
      queue.given.push_back(member.key);
    });
    refuse_error(check(runtime::Configure{queue.name, queue.settings}));
    all_.queues.push_back(std::move(queue));
  }

  void read_tenants(const JsonMember& tenants, DeclaredQueue& queue) {
    auto& all = queue.tenants.emplace();
    each_member(tenants, {}, [&](const JsonMember& tenant) {
      runtime::QueueSettings read;  // It has settings of the same names.
      each_member(tenant, {"concurrency", "rate"}, [&](const JsonMember& member) {
        refuse_error(parse_setting(read, member.key, scalar_of(member)));
      });
      const runtime::TenantLimits limits{read.concurrency, read.rate};
      refuse_error(check(runtime::LimitTenant{queue.name, tenant.key, limits}));
      if (limits != runtime::TenantLimits{}) all[tenant.key] = limits;
    });
    require_at_most(all.size(), runtime::limits::limited_tenants, "tenants");
  }

  void read_topic(const JsonMember& entry) {
    DeclaredTopic topic{place(), entry.key};
    each_member(entry, topic_keys_, [&](const JsonMember& member) {
      if (member.key == "subscriptions") return read_subscriptions(member, topic);
      refuse_error(parse_setting(topic.settings, member.key, scalar_of(member)));
    });
    refuse_error(runtime::check_topic(runtime::ConfigureTopic{topic.name, topic.settings}));
    all_.topics.push_back(std::move(topic));
  }

  void read_subscriptions(const JsonMember& list, DeclaredTopic& topic) {
    require_type(list, JsonType::array);
    const std::vector<JsonMember> items = parts_of(list);
    require_at_most(items.size(), runtime::limits::subscriptions, "subscriptions");
    std::map<std::string, std::size_t> lines;
    for (const JsonMember& item : items) {
      line_ = item.line;
      runtime::Subscribe subscribe = read_subscription(item);
      subscribe.topic = topic.name;
      enter({.key = read_name("a subscription's queue", subscribe.queue), .line = item.line},
            lines);
      refuse_error(runtime::check_topic(subscribe));
      topic.subscriptions.push_back(std::move(subscribe));
    }
  }

  runtime::Subscribe read_subscription(const JsonMember& item) {
    if (item.type != JsonType::object) return {.queue = scalar_of(item)};
    runtime::Subscribe subscribe;
    each_member(item, {"queue", "from", "filter"}, [&](const JsonMember& member) {
      if (member.key == "filter") {
        if (!member.is_exact) throw UsageError{quoted_key(member) + ' ' + inexact_value};
        subscribe.filter =
            member.type == JsonType::object ? compact_json(member.value) : scalar_of(member);
        return;
      }
      const std::string& text = scalar_of(member);
      if (member.key == "queue") {
        subscribe.queue = text;
      } else if (text == "earliest") {
        subscribe.from_earliest = true;
      } else if (text != "latest") {
        refuse_value("\"from\"", "earliest or latest", text);
      }
    });
    return subscribe;
  }

  void read_schedule(const JsonMember& entry) {
    runtime::Schedule schedule{.name = entry.key};
    std::map<std::string, std::string> options;
    each_member(entry, schedule_keys_, [&](const JsonMember& member) {
      if (!read_schedule_field(member, schedule)) options[member.key] = scalar_of(member);
    });
    if (schedule.expression.empty() || schedule.job.queue.empty())
      throw UsageError{R"(it needs an "expr" and a "queue")"};
    schedule.job.options = read_options(Kept::nowhere, [&options](const std::string& label) {
      const auto found = options.find(label);
      return found != options.end() ? std::optional{found->second} : std::nullopt;
    });
    refuse_error(check(runtime::CronCommand{runtime::SetSchedule{schedule}}));
    all_.schedules.push_back({place(), std::move(schedule)});
  }

  /// False for an option of its job.
  static bool read_schedule_field(const JsonMember& member, runtime::Schedule& schedule) {
    if (member.key == "body") {
      if (!member.is_exact) throw UsageError{quoted_key(member) + ' ' + inexact_value};
      // So that neither the layout nor the line endings of the file are a change.
      schedule.job.body =
          member.type >= JsonType::array ? compact_json(member.value) : member.value;
    } else if (member.key == "expr") {
      check_expression(schedule.expression = scalar_of(member));
    } else if (member.key == "tz") {
      schedule.zone = read_name("\"tz\"", scalar_of(member));
    } else if (member.key == "queue") {
      schedule.job.queue = scalar_of(member);
    } else if (member.key == "overlap") {
      const auto rule = runtime::parse_overlap(scalar_of(member));
      if (!rule) refuse_value("\"overlap\"", "allow or skip", member.value);
      schedule.overlap = *rule;
    } else if (member.key == "catchup") {
      const auto rule = runtime::parse_catch_up(scalar_of(member));
      if (!rule) refuse_value("\"catchup\"", "none, last or all", member.value);
      schedule.catch_up = *rule;
    } else {
      return false;
    }
    return true;
  }

  using Visit = std::function<void(const JsonMember&)>;

  /// With no `keys`, any is allowed.
  void each_member(const std::vector<JsonMember>& members, const KeyNames& keys,
                   const Visit& visit) {
    std::map<std::string, std::size_t> lines;
    for (const JsonMember& member : members) {
      enter(member, lines);
      if (!keys.empty() && std::ranges::count(keys, member.key) == 0) {
        throw UsageError{fmt::format("unknown key \"{}\"; the keys are {}", printable(member.key),
                                     fmt::join(keys, ", "))};
      }
      visit(member);
    }
  }

  void each_member(const JsonMember& object, const KeyNames& keys, const Visit& visit) {
    require_type(object, JsonType::object);
    each_member(parts_of(object), keys, visit);
    line_ = object.line;
  }

  /// `lines` has those of the member's earlier siblings.
  void enter(const JsonMember& member, std::map<std::string, std::size_t>& lines) {
    line_ = member.line;
    if (const auto [first, fresh] = lines.emplace(member.key, member.line); !fresh) {
      throw UsageError{fmt::format("{} is a duplicate of the one on line {}", quoted_key(member),
                                   first->second)};
    }
  }

  static void require_at_most(std::size_t count, std::size_t most, const char* things) {
    if (count > most)
      throw UsageError{fmt::format("it has {} {}, and the limit is {}", count, things, most)};
  }

  void note_fault(const std::function<void()>& read) try {
    read();
  } catch (const UsageError& fault) {
    faults_.push_back(place() + ": " + fault.what());
  }

  [[nodiscard]] std::string place() const {
    return fmt::format("{}, line {}{}", file_, line_, entry_);
  }

  const KeyNames queue_keys_ = keys_of(describe(runtime::QueueSettings{}), "tenants");
  const KeyNames topic_keys_ = keys_of(runtime::describe_topic({}), "subscriptions");
  const KeyNames schedule_keys_ = schedule_keys();
  std::string file_;
  std::size_t line_ = 1;
  std::string entry_;
  Declarations all_;
  std::vector<std::string> faults_;
};

}  // namespace

Declarations read_declarations(const std::string& path) try {
  Input file{path};
  return DeclarationReader{file.name()}.read(read_json_file(file, most_declared_bytes));
} catch (const Failure& unreadable) {
  throw UsageError{unreadable.what()};
}

std::string list_faults(const std::vector<std::string>& faults) {
  constexpr std::size_t most = 20;
  std::string text;
  for (std::size_t i = 0; i < std::min(faults.size(), most); ++i)
    text += (i == 0 ? "" : "\n") + faults[i];
  return faults.size() > most ? fmt::format("{}\nand {} more", text, faults.size() - most) : text;
}

}  // namespace muster::cli
