// The C++ of docs/tasks.md, with what it needs to run.
//
// Usage: guide-snippets work|watch|test HOST:CLUSTER_PORT

#include <unistd.h>

#include <iostream>
#include <muster/muster.hpp>

using namespace std::chrono_literals;

namespace {

struct Cursor {
  int rows = 0;
  bool more = true;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cursor, rows, more)

using Waves = std::vector<std::vector<int>>;

std::string pay_by_card() { throw std::runtime_error{"declined"}; }
std::string send_invoice() { return "invoiced"; }
std::string sign() { return "signed"; }
std::string scan() { return "scanned"; }
Cursor import_page(Cursor cursor) { return {cursor.rows + 10, cursor.rows < 20}; }

std::string pay(muster::Context& job, const muster::Bytes& /*body*/) {
  try {
    return job.step("card", {.attempts = 3, .backoff_min = 100ms}, pay_by_card);
  } catch (const muster::StepFailed&) {
    return job.step("invoice", send_invoice);
  }
}

std::string release(muster::Context& job, const muster::Bytes& /*body*/) {
  const auto [signature, report] = job.all(muster::step("sign", sign), muster::step("scan", scan));
  return signature + " " + report;
}

void decide(muster::Context& job, const muster::Bytes& /*body*/) {
  const auto gate =
      job.first("gate", {muster::signal("approve"), muster::signal("abort"), muster::after(72h)});
  if (gate.name != "approve") throw muster::Fatal{"it was not approved"};
}

int import_rows(muster::Context& job, const muster::Bytes& /*body*/) {
  const auto end = job.loop("import", Cursor{}, [&](Cursor& cursor) {
    cursor = import_page(cursor);
    return cursor.more;
  });
  return end.rows;
}

void roll_out(muster::Context& job, const Waves& waves) {
  for (std::size_t n = 0; n < waves.size(); ++n) {
    const auto wave = job.scope("wave-" + std::to_string(n));
    const auto flashed = wave.map("flash", "devices", waves[n], {.parallel = 50, .undoable = true});
    for (const auto& child : flashed) child.require_success();
  }
}

void work(muster::Node& node) {
  node.work<muster::Bytes>("payments", pay);
  node.work<muster::Bytes>("releases", release);
  node.work<muster::Bytes>("gates", decide);
  node.work<muster::Bytes>("imports", import_rows);
  node.work<Waves>("rollouts", roll_out);
  pause();
}

void watch(muster::Node& node) {
  using Reply = nlohmann::json;
  const nlohmann::json request{{"pages", 1}, {"patience", 3600}};

  const auto report = node.add("agents", request, {.name = "report"});
  node.find("agents", "report")->signal("approve", {.dedup = "click-1"});
  report.follow("reply", [](const std::string& token) { std::cout << token << '\n'; });
  const auto thought = report.step_value<Reply>("turn-1/think");

  std::cout << thought.value() << '\n';
}

void test() {
  muster::TestNode node;
  node.work<int>("polls", [](muster::Context& job, int hours) {
    for (int hour = 0; hour < hours; ++hour) job.sleep("hour-" + std::to_string(hour), 1h);
  });
  const auto day = node.add("polls", 24);
  node.advance(24h);

  std::cout << to_string(day.info().status) << '\n';
}

}  // namespace

int main(int /*argc*/, char** argv) {
  try {
    const std::string_view part = argv[1];
    if (part == "test") {
      test();
      return 0;
    }
    auto node = muster::Node::connect({argv[2]});
    part == "work" ? work(node) : watch(node);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
