// Makes a test of each scenario in scenarios/*.txt.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "tests/runtime/audit/audit.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

namespace fs = std::filesystem;

struct Scenario {
  std::string file;
  std::string title;
  int line = 0;
  std::map<int, std::string> steps;  // By line.
};

std::string trim(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \r");
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(" \r") + 1 - first);
}

std::vector<Scenario> read_scenarios(const fs::path& path) {
  std::vector<Scenario> scenarios;
  std::ifstream file{path};
  int number = 1;
  for (std::string line; std::getline(file, line); ++number) {
    line = trim(line.substr(0, line.find("//")));
    if (line.starts_with("# ")) {
      scenarios.push_back({path, line.substr(2), number});
    } else if (!line.empty()) {
      scenarios.at(scenarios.size() - 1).steps[number] = line;
    }
  }
  return scenarios;
}

class ScenarioTest : public testing::Test {
 public:
  explicit ScenarioTest(Scenario scenario) : scenario_(std::move(scenario)) {}

  /// The answers must not depend on what is cached, so it is played with and without flushes.
  void TestBody() override {
    ASSERT_FALSE(scenario_.steps.empty());
    if (play(false)) play(true);
  }

 private:
  bool play(bool flushing) {
    Interpreter interpreter;
    for (const auto& [number, step] : scenario_.steps) {
      const std::size_t arrow = step.find("->");
      const std::string expected = arrow == step.npos ? "ok" : trim(step.substr(arrow + 2));
      std::string seen;
      try {
        seen = interpreter.run(step.substr(0, arrow));
        if (flushing) flush_and_audit(interpreter.rig());
      } catch (const std::exception& error) {
        seen = std::string{"an exception: "} + error.what();
      }
      if (seen == expected) continue;
      ADD_FAILURE_AT(scenario_.file.c_str(), number)
          << step << "\nbut got " << seen << (flushing ? " (with flushes)" : "");
      return false;
    }
    return true;
  }

  static void flush_and_audit(Rig& rig) {
    rig.flush();
    for (ShardId shard = 0; shard < rig.shards(); ++shard) audit(read_all(rig.store(shard)));
  }

  Scenario scenario_;
};

std::size_t register_scenarios() {
  std::size_t count = 0;
  for (const fs::path& path :
       std::set<fs::path>{fs::directory_iterator{MUSTER_TEST_DATA "/scenarios"}, {}}) {
    if (path.extension() != ".txt") continue;
    for (const Scenario& scenario : read_scenarios(path)) {
      std::string name = scenario.title;
      std::ranges::replace_if(
          name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
      testing::RegisterTest(("Scenario_" + path.stem().string()).c_str(), name.c_str(), nullptr,
                            nullptr, path.c_str(), scenario.line,
                            [scenario]() -> ScenarioTest* { return new ScenarioTest{scenario}; });
      ++count;
    }
  }
  return count;
}

const std::size_t registered = register_scenarios();

TEST(Scenarios, AreFound) { EXPECT_GT(registered, 0); }

}  // namespace
}  // namespace muster::runtime::test
