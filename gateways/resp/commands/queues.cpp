// Commands about one queue.

#include <algorithm>
#include <array>

#include "gateways/resp/commands/records.hpp"
#include "gateways/resp/table.hpp"
#include "runtime/model/overloaded.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

std::string read_queue(Arguments& arguments) { return std::string{arguments.text("the queue")}; }

/// Reads a queue, for which an unknown one is the same as a new one.
Plan show_queue(std::string queue, void (*format)(Writer&, const QueueInfo&)) {
  return ask(Query{ShowQueue{std::move(queue)}},
             Overloaded{[format](Response& response, Nothing) { format(response.out, {}); },
                        [format](Response& response, const QueueInfo& info) {
                          format(response.out, info);
                        }});
}

Plan length(Arguments& arguments, const Host& /*host*/) {
  return show_queue(read_queue(arguments), [](Writer& out, const QueueInfo& queue) {
    out.integer(queue.counts[Status::ready]);
  });
}

Plan statistics(Arguments& arguments, const Host& /*host*/) {
  return ask(Query{ShowQueue{read_queue(arguments)}},
             Overloaded{[](Response& response, Nothing) { response.out.null_array(); },
                        [](Response& response, const QueueInfo& queue) {
                          write_queue(response.out, queue);
                        }});
}

Plan peek(Arguments& arguments, const Host& /*host*/) {
  PeekQueue query{.queue = read_queue(arguments)};
  const std::string_view word = arguments.text("the count");
  query.newest_first = word.starts_with('-');
  const auto count = parse_number(word.substr(query.newest_first ? 1 : 0));
  if (!count) arguments.refuse_value("the count", "a whole number");
  query.count = static_cast<std::uint32_t>(std::min<std::uint64_t>(count.value_or(0), UINT32_MAX));
  if (query.count == 0) return answer([](Response& response) { response.out.array(0); });
  return ask(Query{std::move(query)}, [](Response& response, const JobPage& page) {
    response.out.array(page.jobs.size());
    for (const JobInfo& job : page.jobs) {
      response.out.array(3);
      response.out.bulk(job.queue);
      response.out.bulk(to_string(job.id));
      response.out.bulk(job.body);
    }
  });
}

Plan pause(Arguments& arguments, const Host& /*host*/) {
  std::string queue = read_queue(arguments);
  std::optional<Pause> wanted;
  while (arguments.more()) {
    if (arguments.accept("in")) {
      wanted = Pause{.in = true, .out = wanted && wanted->out};
    } else if (arguments.accept("out")) {
      wanted = Pause{.in = wanted && wanted->in, .out = true};
    } else if (arguments.accept("all")) {
      wanted = Pause{.in = true, .out = true};
    } else if (arguments.accept("none")) {
      wanted = Pause{};
    } else if (!arguments.accept("state") && !arguments.accept("bcast")) {
      arguments.refuse_unknown();
    }
  }
  if (!wanted) {
    return show_queue(std::move(queue), [](Writer& out, const QueueInfo& info) {
      out.simple(pause_name(info.pause));
    });
  }
  return by_itself(
      ask(Command{SetPause{std::move(queue), *wanted}},
          [state = *wanted](Response& response, Done) { response.out.simple(pause_name(state)); }));
}

Plan configure(Arguments& arguments, const Host& /*host*/) {
  Configure command{.queue = read_queue(arguments)};
  if (!arguments.more()) {
    return show_queue(std::move(command.queue), [](Writer& out, const QueueInfo& queue) {
      const auto settings = describe(queue.settings);
      out.array(2 * settings.size());
      for (const auto& [name, value] : settings) out.field(name, value);
    });
  }
  while (arguments.more()) {
    const std::string_view name = arguments.text("the setting");
    const std::string_view value = arguments.text(clip(name, 80));
    if (auto error = parse_setting(command.change, name, value))
      arguments.refuse(std::move(*error));
  }
  return by_itself(ask(Command{std::move(command)}, as_ok));
}

constexpr auto queue_rows = std::to_array<CommandSpec>({
    {"QLEN", 1, 1, length, "queue", "Count a queue's ready jobs"},
    {"QSTAT", 1, 1, statistics, "queue", "Describe a queue"},
    {"QPEEK", 2, 2, peek, "queue count", "List ready jobs without taking them"},
    {"PAUSE", 2, any, pause, "queue in|out|all|none|state|bcast...",
     "Stop or resume a queue's input or output"},
    {"QCONFIG", 1, any, configure, "queue [name value]...", "Read or change a queue's settings"},
});

}  // namespace

constexpr CommandGroup queue_commands{"queues", queue_rows};

}  // namespace muster::resp
