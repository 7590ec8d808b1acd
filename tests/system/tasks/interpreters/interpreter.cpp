// A C++ worker that runs the programs of the scenarios. See ../README.md.

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <iostream>
#include <limits>
#include <map>
#include <muster/muster.hpp>
#include <random>
#include <set>
#include <thread>
#include <vector>

namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using muster::Bytes;
using muster::Context;

std::string setting(const std::string& name) {
  const char* value = std::getenv(("TASK_" + name).c_str());  // NOLINT(concurrency-mt-unsafe)
  return value != nullptr ? value : "";
}

struct Program {
  std::filesystem::path folder;
  std::string queue;
  Json body;
};

}  // namespace

template <>
struct muster::Codec<Program> {
  static Program decode(std::string_view path) {
    if (setting("CODE") == "with-another-body") throw std::invalid_argument{"a field is missing"};
    const Json file = Json::parse(std::ifstream{std::string{path} + ".json"});
    return {file.value("folder", ""), file.value("queue", ""), file.at("body")};
  }
};

namespace {

std::string joined(const Words& words) {
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + word;
  return line;
}

Words flat(const std::vector<Words>& lists) {
  Words all;
  for (const Words& words : lists) all.insert(all.end(), words.begin(), words.end());
  return all;
}

Words told(const std::vector<muster::Child<Bytes>>& children) {
  Words words;
  for (const auto& child : children) {
    words.push_back(child.name + ':' +
                    (child.result ? child.result->data : std::string{to_string(child.status)}));
  }
  return words;
}

std::optional<std::uint32_t> number(const Json& node, const char* name) {
  return node.contains(name) ? std::optional{node.at(name).get<std::uint32_t>()} : std::nullopt;
}

std::optional<muster::Duration> duration(const Json& node, const char* name) {
  if (const auto milliseconds = number(node, name)) return muster::Duration{*milliseconds};
  return std::nullopt;
}

std::vector<Bytes> programs(const Json& node) {
  std::vector<Bytes> bodies;
  for (const Json& path : node.at("programs")) bodies.push_back({path.get<std::string>()});
  return bodies;
}

class Task {
 public:
  Task(muster::Node& node, const Program& program) : node_(node), program_(program) {}

  Words run(const Context& job, const Json& block) const {
    std::vector<Words> lists;
    for (const Json& node : block) lists.push_back(operate(job, node));
    return flat(lists);
  }

 private:
  Words operate(const Context& job, const Json& node) const {
    const std::string op = node.value("op", "");
    for (const auto kind : {&Task::plain, &Task::control, &Task::recorded, &Task::outside}) {
      if (auto words = (this->*kind)(job, op, node)) return std::move(*words);
    }
    throw muster::Fatal{"C++ has no " + op};
  }

  std::optional<Words> plain(const Context& job, const std::string& op, const Json& node) const {
    const std::string text = node.value("text", "");
    if (op == "say") return Words{text};
    if (op == "draw") return Words{std::to_string(std::random_device{}())};
    if (op == "note") {
      const Words words = run(job, node.at("body"));
      note(joined(flat({{text}, words})));
      return words;
    }
    if (op == "start") {
      note("start " + setting("WORKER"));
    } else if (op == "hold") {
      hold(node.value("gate", ""));
    } else if (op == "fail") {
      fail(node, text);
    } else if (op == "write") {
      job.write(node.value("stream", ""), Bytes{text});
    } else if (op == "log") {
      job.log("{}", text);
    } else if (op == "progress") {
      job.progress(text);
    } else {
      return std::nullopt;
    }
    return Words{};
  }

  std::optional<Words> control(const Context& job, const std::string& op, const Json& node) const {
    const std::string name = node.value("name", "");
    const Json& block = node.contains("turns") ? node.at("turns") : node.value("body", Json{});
    const std::vector<Json> parts(block.begin(), block.end());
    if (op == "do") return run(job, block);
    if (op == "when") return node.value("code", "") == setting("CODE") ? run(job, block) : Words{};
    if (op == "scope") return run(job.scope(name), block);
    if (op == "try") return attempt(job, node);
    if (op == "wrap") {
      try {
        return run(job, block);
      } catch (const std::exception&) {
        std::throw_with_nested(std::runtime_error{"with more context"});
      }
    }
    if (op == "all" && parts.size() == 2) {
      const auto [left, right] =
          job.all([&] { return operate(job, parts[0]); }, [&] { return operate(job, parts[1]); });
      return flat({left, right});
    }
    if (op == "all") return flat(job.all(parts, [&](const Json& it) { return operate(job, it); }));
    if (op == "each") return flat(job.all(parts, [&](const Json& it) { return run(job, it); }));
    if (op == "threads") return in_threads(job, parts);
    if (op == "loop") {
      job.loop(name, std::size_t{0}, [&](std::size_t& turn) {
        run(job, parts.at(turn));
        return ++turn < parts.size();
      });
    } else if (op == "for_each") {
      job.for_each(name, parts, [&](const Json& turn) { run(job, turn); });
    } else {
      return std::nullopt;
    }
    return Words{};
  }

  std::optional<Words> recorded(const Context& job, const std::string& op, const Json& node) const {
    const std::string name = node.value("name", "");
    const std::string& queue = program_.queue;
    const muster::JobOptions options{.attempts = number(node, "attempts")};
    const bool fail_fast = node.contains("fail_fast");
    const bool undoable = node.contains("undoable");
    if (op == "step") return Words{step(job, name, node)};
    if (op == "keep") return Words{keep(job, name) ? "same" : "changed"};
    if (op == "await") return Words{await(job, name, node)};
    if (op == "first") return Words{first(job, name, node)};
    if (op == "version") {
      return Words{"version:" + std::to_string(job.version(node.value("number", 0U)))};
    }
    if (op == "join") {
      return told(node.contains("any") ? job.join_any<Bytes>(name) : job.join_all<Bytes>(name));
    }
    if (op == "map") {
      const muster::MapOptions map{number(node, "parallel"), fail_fast, undoable, options};
      return told(job.map<Bytes>(name, queue, programs(node), map));
    }
    if (op == "sleep") {
      job.sleep(name, muster::Duration{node.value("duration", 0)});
    } else if (op == "spawn") {
      job.spawn(name, queue, Bytes{node.value("program", "")},
                {.fail_fast = fail_fast, .job = options, .undoable = undoable});
    } else if (op == "spawn_many") {
      job.spawn_many(name, queue, programs(node));
    } else if (op == "undo") {
      job.undo(name, {queue, Bytes{node.value("undo", "")}});
    } else {
      return std::nullopt;
    }
    return Words{};
  }

  std::optional<Words> outside(const Context& /*job*/, const std::string& op,
                               const Json& node) const {
    const std::string name = node.value("name", "");
    const auto named = [&] { return node_.find(program_.queue, name).value(); };
    Words words;
    if (op == "submit") {
      node_.add(program_.queue, Bytes{node.value("program", "")}, {.name = name});
    } else if (op == "send") {
      named().signal(node.value("signal", ""), Bytes{node.value("text", "")},
                     {.dedup = node.value("dedup", "")});
    } else if (op == "follow") {
      named().follow<Bytes>(node.value("stream", ""),
                            [&](const Bytes& item) { words.push_back(item.data); });
    } else if (op == "value") {
      words.push_back(named().step_value<std::string>(node.value("step", "")).value());
    } else {
      return std::nullopt;
    }
    return words;
  }

  std::string step(const Context& job, const std::string& name, const Json& node) const {
    const auto action = [&] {
      note("ran " + name);
      note("key " + job.idempotency_key());
      return joined(run(job, node.at("body")));
    };
    if (const auto since = number(node, "since")) {
      return job.step(name, muster::since(*since), action).value_or("skipped");
    }
    muster::StepOptions options{.attempts = number(node, "attempts"),
                                .backoff_min = duration(node, "backoff"),
                                .backoff_max = duration(node, "backoff")};
    if (node.contains("undo")) options.undo.emplace(program_.queue, Bytes{node.value("undo", "")});
    return job.step(name, options, action);
  }

  /// Whether a value that JSON lacks comes back from a step as it was.
  bool keep(const Context& job, const std::string& name) const {
    const auto kept = [&](const auto& value) {
      return value == job.step(name, [&] {
        note("ran " + name);
        return value;
      });
    };
    if (name == "set") return kept(std::set{1, 2});
    if (name == "huge") return kept(std::numeric_limits<std::uint64_t>::max());
    if (name == "infinity") return kept(std::numeric_limits<double>::infinity());
    return kept(std::string{"\xff is not UTF-8"});
  }

  static std::string await(const Context& job, const std::string& name, const Json& node) {
    const std::string signal = node.value("signal", "");
    if (const auto within = duration(node, "within")) {
      return job.await_for<Bytes>(name, *within, signal).value_or(Bytes{"timeout"}).data;
    }
    return job.await<Bytes>(name, signal).data;
  }

  static std::string first(const Context& job, const std::string& name, const Json& node) {
    std::vector<muster::Trigger> events;
    for (const std::string& signal : node.value("signals", Words{})) {
      events.push_back(muster::signal(signal));
    }
    if (node.contains("child")) events.push_back(muster::child());
    if (const auto within = duration(node, "within")) events.push_back(muster::after(*within));
    const muster::First won = job.first(name, events);
    if (won.kind == muster::First::Kind::signal) return won.name + ':' + won.payload<Bytes>().data;
    return won.kind == muster::First::Kind::child ? "child:" + won.name : "timeout";
  }

  Words attempt(const Context& job, const Json& node) const {
    try {
      return run(job, node.at("body"));
    } catch (const muster::StepFailed& failure) {
      note("caught " + failure.step());
    } catch (const std::exception&) {
      note("caught error");
    }
    return run(job, node.value("catch", Json::array()));
  }

  Words in_threads(const Context& job, const std::vector<Json>& branches) const {
    std::vector<std::future<Words>> threads;
    threads.reserve(branches.size());
    for (const Json& branch : branches) {
      threads.push_back(std::async(std::launch::async, [&] { return operate(job, branch); }));
    }
    Words words;
    for (auto& thread : threads) words = flat({words, thread.get()});
    return words;
  }

  void note(const std::string& line) const {
    std::ofstream{program_.folder / "notes", std::ios::app} << line + '\n';
  }

  void hold(const std::string& gate) const {
    note("at " + gate);
    while (!exists(program_.folder / ("open-" + gate))) {
      std::this_thread::sleep_for(muster::Duration{20});
    }
  }

  void fail(const Json& node, const std::string& text) const {
    std::ifstream notes{program_.folder / "notes"};
    std::uint32_t failures = 0;
    for (std::string line; std::getline(notes, line);) failures += line == "failed " + text ? 1 : 0;
    if (failures >= number(node, "times").value_or(failures + 1)) return;
    note("failed " + text);
    if (const auto delay = duration(node, "delay")) throw muster::RetryAfter{*delay, text};
    if (node.contains("fatal")) throw muster::Fatal{text};
    throw std::runtime_error{text};
  }

  muster::Node& node_;
  const Program& program_;
};

bool has_running_worker(const muster::TreeEntry& entry) {
  return (entry.id == "worker" && entry.state == muster::supervisors::State::running) ||
         std::ranges::any_of(entry.children, has_running_worker);
}

}  // namespace

int main() {
  sigset_t terminate;
  sigemptyset(&terminate);
  sigaddset(&terminate, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &terminate, nullptr);

  auto node = muster::Node::connect({setting("MEMBERS")});
  const auto count = [](const char* name) {
    return static_cast<std::uint32_t>(std::stoul(setting(name)));
  };
  muster::WorkOptions options{.concurrency = count("CONCURRENCY"),
                              .lease = muster::Duration{count("LEASE")},
                              .grace = std::chrono::minutes{10}};
  if (!setting("KEEP").empty()) options.max_warm = count("KEEP");
  node.work<Program>(setting("QUEUE"), options, [&](Context& job, const Program& program) {
    return Bytes{joined(Task{node, program}.run(job, program.body))};
  });
  int received = 0;
  sigwait(&terminate, &received);
  const std::jthread stopper{[&] { node.shutdown(); }};
  while (has_running_worker(node.tree())) std::this_thread::sleep_for(muster::Duration{1});
  std::cout << "stopping\n" << std::flush;
}
