#include "cli/output/report.hpp"

#include <fmt/core.h>

#include <ctime>
#include <nlohmann/json.hpp>

#include "cli/output/terminal.hpp"
#include "protocol/json/json.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using Json = nlohmann::ordered_json;
using runtime::printable;

constexpr std::size_t shown_payload_bytes = 1'000;
constexpr std::size_t shown_cell_bytes = 60;

std::string dump(const Json& value) { return value.dump(-1, ' ', /*ensure_ascii=*/true); }

std::string as_text(std::string_view bytes) {
  return is_utf8(bytes) ? std::string{bytes} : printable_lines(bytes);
}

Json to_json(const Answer& value) {
  if (value.is_null()) return nullptr;
  if (value.kind == Answer::Kind::number) return value.integer;
  if (value.kind != Answer::Kind::list) return as_text(value.bytes);
  Json list = Json::array();
  for (const Answer& item : value.items) list.push_back(to_json(item));
  return list;
}

/// A list of names and values as an object.
Json to_object(const Answer& fields, bool with_payloads = true) {
  Json object = Json::object();
  for (std::size_t i = 0; i + 1 < fields.list().size(); i += 2) {
    const std::string name = as_text(fields.at(i).text());
    if (with_payloads || (name != "body" && name != "result"))
      object[name] = to_json(fields.at(i + 1));
  }
  return object;
}

Json to_objects(std::span<const Answer> records, bool with_payloads = true) {
  Json list = Json::array();
  for (const Answer& record : records) list.push_back(to_object(record, with_payloads));
  return list;
}

Json with_encoded(Json object, const char* name, const std::string& bytes) {
  const bool is_text = is_utf8(bytes);
  object["encoding"] = is_text ? "text" : "base64";
  object[name] = is_text ? bytes : protocol::encode_base64(bytes);
  return object;
}

Json job_object(const Answer& job) {
  const std::string& body = job.field("body").bytes;
  const std::string& result = job.field("result").bytes;
  const bool is_text = is_utf8(body) && is_utf8(result);
  Json object = to_object(job, false);
  object["encoding"] = is_text ? "text" : "base64";
  object["body"] = is_text ? body : protocol::encode_base64(body);
  object["result"] = is_text ? result : protocol::encode_base64(result);
  return object;
}

std::string count(const Answer& fields, std::string_view name) {
  return std::to_string(fields.field(name).number());
}

std::string attempts(const Answer& job) {
  return count(job, "attempt") + " of " + count(job, "attempts");
}

/// From a count of `Unit` since 1970.
template <class Unit>
std::string utc_time(const Answer& time) {
  if (time.is_null()) return {};
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(Unit{time.number()}).count();
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

std::string created(const Answer& job) {
  return utc_time<std::chrono::nanoseconds>(job.field("ctime"));
}

std::string payload(const std::string& bytes) {
  std::string shown = printable(bytes, shown_payload_bytes);
  if (bytes.size() <= shown_payload_bytes) return shown;
  return fmt::format("{} ({} bytes; --json has them all)", shown, bytes.size());
}

/// How the attempts so far have ended: "failures 2, lapses 1".
std::string tally(const Answer& job) {
  std::string text;
  for (const char* name : {"failures", "crashes", "lapses", "releases", "nacks"}) {
    if (job.field(name).number() == 0) continue;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, count(job, name));
  }
  return text;
}

/// Until the end of a delay, a backoff, a sleep or a timeout.
std::string wakes_in(const Answer& job) {
  const Answer& left = job.field("next-requeue-within");
  if (left.is_null() || job.field("status").text() == "running") return {};
  return rough_duration(std::chrono::ceil<std::chrono::seconds>(runtime::Millis{left.number()}));
}

/// What matters most about a job, given its status.
std::string remark(const Answer& job) {
  const std::string& status = job.field("status").text();
  if (status == "succeeded") return {};
  if (status == "running") return job.field("progress").bytes;
  const std::string& error = job.field("error").bytes;
  if (!error.empty()) return error;
  const std::string& awaited = job.field("waiting-for").bytes;
  return awaited.empty() ? awaited : "waiting for " + awaited;
}

void add_branch(Table& table, const Json& entry, const std::string& own_lines,
                const std::string& lines_below) {
  const auto text = [&](const char* key, std::size_t max_bytes = 2'000) {
    const bool has_text = entry.contains(key) && entry.at(key).is_string();
    return has_text ? printable(entry.at(key).get_ref<const std::string&>(), max_bytes) : "";
  };
  table.add({own_lines + text("path"), text("kind"), text("state"), dump(entry.at("restarts")),
             text("last_exit", shown_cell_bytes)});
  const Json& children = entry.at("children");
  for (std::size_t i = 0; i < children.size(); ++i) {
    const bool last = i + 1 == children.size();
    add_branch(table, children[i], lines_below + (last ? "└─ " : "├─ "),
               lines_below + (last ? "   " : "│  "));
  }
}

}  // namespace

bool is_utf8(std::string_view bytes) {
  try {
    return !Json(bytes).dump().empty();
  } catch (const Json::type_error&) {
    return false;
  }
}

std::string job_text(const Answer& job) {
  Table table;
  const auto row = [&](std::string label, std::string_view lines) {
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      table.add({std::exchange(label, ""), std::string{line}});
      lines.remove_prefix(std::min(lines.size(), line.size() + 1));
    }
  };
  const std::int64_t ttl = job.field("ttl").number();
  row("id", printable(job.field("id").text()));
  row("queue", printable(job.field("queue").text(), runtime::limits::name_bytes));
  row("status", printable(job.field("status").text()));
  row("waiting for", printable_lines(job.field("waiting-for").bytes));
  row("wakes in", wakes_in(job));
  row("attempt", attempts(job));
  row("setbacks", tally(job));
  row("priority", job.field("priority").number() == 0 ? "" : count(job, "priority"));
  for (const char* name : {"key", "tenant", "needs", "unique", "dedup", "debounce", "traceparent",
                           "options", "worker", "parent"})
    row(name, printable(job.field(name).bytes, runtime::limits::name_bytes));
  if (job.field("children").number() > 0)
    row("children",
        count(job, "children-finished") + " of " + count(job, "children") + " finished");
  row("created", created(job));
  row("finished", utc_time<runtime::Millis>(job.field("finished-at")));
  row("expires in", ttl < 0 ? "" : runtime::format_duration(std::chrono::seconds{ttl}));
  row("progress", printable_lines(job.field("progress").bytes));
  row("error", printable_lines(job.field("error").bytes));
  row("body", payload(job.field("body").bytes));
  row("result", payload(job.field("result").bytes));
  return table.render();
}

std::string timeline_text(std::span<const Answer> events) {
  constexpr std::size_t shown_detail_bytes = 120;
  Table table;
  table.add({"TIME", "ATTEMPT", "EVENT", "NAME", "DETAIL"});
  for (const Answer& event : events) {
    const std::string& worker = event.field("worker").bytes;
    std::string_view detail = event.field("detail").bytes;
    if (detail.ends_with('\n')) detail.remove_suffix(1);
    table.add({utc_time<runtime::Millis>(event.field("at")),
               event.field("attempt").number() == 0 ? "" : count(event, "attempt"),
               printable(event.field("event").text()),
               printable(event.field("name").bytes, shown_cell_bytes),
               worker.empty() ? printable(detail, shown_detail_bytes) : "on " + printable(worker)});
  }
  return table.render();
}

std::string jobs_text(std::span<const Answer> jobs) {
  Table table;
  table.add({"ID", "STATUS", "ATTEMPT", "CREATED", "REMARK"});
  for (const Answer& job : jobs) {
    table.add({printable(job.field("id").text()), printable(job.field("status").text()),
               attempts(job), created(job), printable(remark(job), shown_cell_bytes)});
  }
  return table.render();
}

std::string queues_text(std::span<const Answer> queues) {
  Table table;
  table.add({"QUEUE", "SCHEDULED", "READY", "RUNNING", "WAITING", "SUCCEEDED", "DEAD", "CANCELLED",
             "EXPIRED", "PAUSE"});
  for (const Answer& queue : queues) {
    std::vector<std::string> row{
        printable(queue.field("name").text(), runtime::limits::name_bytes)};
    for (std::size_t status = 0; status < runtime::status_count; ++status) {
      row.push_back(count(queue, name(static_cast<runtime::Status>(status))));
    }
    row.push_back(printable(queue.field("pause").text()));
    table.add(std::move(row));
  }
  return table.render();
}

std::string settings_text(const Answer& settings) {
  Table table;
  for (std::size_t i = 0; i + 1 < settings.list().size(); i += 2) {
    table.add({printable(settings.at(i).text()),
               printable(settings.at(i + 1).text(), runtime::limits::name_bytes)});
  }
  return table.render();
}

std::string tree_text(std::string_view json) {
  Table table;
  table.add({"PATH", "KIND", "STATE", "RESTARTS", "LAST EXIT"});
  for (const Json& node : Json::parse(json)) add_branch(table, node, "", "");
  return table.render();
}

std::string json_job(const Answer& job) { return dump(job_object(job)); }

std::string json_job(const Answer& job, std::span<const Answer> events) {
  Json object = job_object(job);
  object["history"] = to_objects(events);
  return dump(object);
}

std::string json_value(const std::string& bytes) {
  return dump(with_encoded(Json::object(), "value", bytes));
}

std::string json_topic_record(const Answer& record) {
  const Json object{{"partition", to_json(record.at(0))},
                    {"offset", to_json(record.at(1))},
                    {"key", to_json(record.at(2))},
                    {"time", to_json(record.at(4))}};
  return dump(with_encoded(object, "body", record.at(3).text()));
}

std::string json_child(const Answer& child) {
  const std::string& status = child.at(2).text();
  const Json object{{"name", to_json(child.at(0))},
                    {"id", to_json(child.at(1))},
                    {"status", to_json(child.at(2))}};
  return dump(with_encoded(object, status == "succeeded" ? "result" : "error", child.at(3).text()));
}

std::string json_answer(const Answer& answer) { return dump(to_json(answer)); }

std::string json_record(const Answer& fields) { return dump(to_object(fields)); }

std::string json_records(std::span<const Answer> records) { return dump(to_objects(records)); }

std::string json_listing(std::span<const Answer> records) {
  return dump(to_objects(records, false));
}

std::string json_ascii(std::string_view json) { return dump(Json::parse(json)); }

std::string json_string(std::string_view bytes) { return dump(as_text(bytes)); }

}  // namespace muster::cli
