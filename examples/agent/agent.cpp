// An agent's loop as one task: the model thinks, its tools run side by side, and a person approves
// the dangerous one. `examples/agent/run cpp` plays it, with a redeploy in the middle.
//
// Usage: agent RELEASE HOST:CLUSTER_PORT

#include <algorithm>
#include <iostream>
#include <muster/muster.hpp>
#include <sstream>
#include <thread>

using namespace std::chrono_literals;

// A constant in real code. Here one file plays both the old release and the new.
std::uint32_t release = 0;

struct Request {
  std::size_t pages = 0;
  int patience = 0;  ///< The seconds that a person has to answer.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, pages, patience)

struct Reply {
  std::string text;
  std::vector<std::string> tools;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, text, tools)

using History = std::vector<std::vector<std::string>>;
using Emit = std::function<void(const std::string& token)>;

Reply model(const Request& request, const History& history, const Emit& emit);
std::string run_tool(const std::string& tool, const std::string& key);

muster::Bytes agent(muster::Context& job, const Request& request) {
  job.version(release);
  job.step("screen", muster::since(2), [&] { return run_tool("screen", job.idempotency_key()); });

  const auto emit = [&](const std::string& token) { job.write("reply", muster::Bytes{token}); };
  History history;
  for (int n = 1;; ++n) {
    const auto turn = job.scope("turn-" + std::to_string(n));
    const auto reply = turn.step("think", [&] { return model(request, history, emit); });
    job.log("turn {}: {}", n, reply.text);
    if (reply.tools.empty()) return {reply.text};

    if (std::ranges::count(reply.tools, "publish") > 0) {
      const auto gate = turn.first("gate", {muster::signal("approve"), muster::signal("abort"),
                                            muster::after(request.patience * 1s)});
      if (gate.kind == muster::First::Kind::timeout) return {"Nobody answered."};
      if (gate.name == "abort") return {"Aborted."};
    }
    history.push_back(job.all(reply.tools, [&](const std::string& tool) {
      return turn.step(tool, [&] { return run_tool(tool, turn.idempotency_key()); });
    }));
  }
}

/// Stands in for a model. It takes a turn for each page, and then one to publish.
Reply model(const Request& request, const History& history, const Emit& emit) {
  const std::size_t page = history.size() + 1;
  Reply reply{"Published.", {}};
  if (page <= request.pages)
    reply = {"Reading page " + std::to_string(page) + ".", {"fetch", "search"}};
  if (page == request.pages + 1) reply = {"May I publish?", {"publish"}};
  std::istringstream tokens{reply.text};
  for (std::string token; tokens >> token;) {
    std::this_thread::sleep_for(1ms);
    emit(token);
  }
  return reply;
}

/// Stands in for a tool. A real one uses the key to recognise a repeated request.
std::string run_tool(const std::string& tool, const std::string& key) {
  std::cout << "began " + key + '\n' << std::flush;
  std::this_thread::sleep_for(10ms);
  std::cout << "ended " + key + '\n' << std::flush;
  return "the result of " + tool;
}

int main(int argc, char** argv) {
  try {
    if (argc != 3) throw std::invalid_argument{"it takes two arguments"};
    release = muster::decode<std::uint32_t>(argv[1]);
    auto node = muster::Node::connect({argv[2]});
    node.work<Request>("agents", agent);
    node.run_until_signal();
  } catch (const std::exception& error) {
    std::cerr << "agent RELEASE HOST:CLUSTER_PORT: " << error.what() << '\n';
    return 2;
  }
}
