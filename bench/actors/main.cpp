// Usage: muster-actors asks FOLDER MESSAGES ACTORS AT_ONCE
//        muster-actors tells FOLDER MESSAGES ACTORS
//        muster-actors host HOST:PORT
//
// Durable actors that count their messages. The first two send them to an embedded node, check the
// counts, and print the seconds that took. The last hosts them on a worker node, until a signal.

#include <atomic>
#include <cstdio>
#include <latch>
#include <muster/muster.hpp>
#include <span>

#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

constexpr std::string_view queue = "counters";
constexpr std::size_t batch = 1'000;
constexpr std::size_t body_bytes = 128;

struct Add {
  std::string note;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Add, note)

struct Count {};

struct Counter : DurableActor<std::size_t, Add, Count> {
  std::size_t on(const Add& /*add*/) { return ++state(); }
  std::size_t on(const Count& /*count*/) { return state(); }
};

struct Load {
  std::size_t messages = 0;
  std::size_t actors = 0;
  Add message{std::string(body_bytes - encode_message(Add{}).size(), 'x')};

  [[nodiscard]] std::string key_of(std::size_t number) const {
    return std::to_string(number % actors);
  }
};

/// Keeps some asks under way: each reply sends the next.
class Askers {
 public:
  Askers(const Node& node, const Load& load) : node_(node), load_(load) {}

  void run(std::size_t at_once) {
    for (std::size_t i = 0; i < at_once; ++i) ask_next();
    all_answered_.wait();
  }

 private:
  void ask_next() {
    const std::size_t number = asked_++;
    if (number >= load_.messages) return;
    node_.actor<Counter>(queue, load_.key_of(number))
        .request(encode_message(load_.message), {}, {}, [this](const UntypedRef::Answer& answer) {
          if (answer.error) fail(answer.error->what());
          ask_next();
          all_answered_.count_down();
        });
  }

  const Node& node_;
  const Load& load_;
  std::atomic<std::size_t> asked_ = 0;
  std::latch all_answered_{static_cast<std::ptrdiff_t>(load_.messages)};
};

void tell_all(Node& node, const Load& load) {
  for (std::size_t told = 0; told < load.messages;) {
    std::vector<std::pair<std::string, Add>> messages;
    while (messages.size() < batch && told < load.messages)
      messages.emplace_back(load.key_of(told++), load.message);
    node.tell_many<Counter>(queue, messages);
  }
  node.actor<Counter>(queue, load.key_of(load.messages - 1)).ask(Count{});
  while (node.counts(queue).unfinished() > 0) {
  }
}

void run(std::span<char*> words) {
  const std::string_view mode = words.empty() ? "" : words[0];
  if (mode == "host" && words.size() == 2) {
    auto node = Node::connect({words[1]});
    node.host<Counter>(queue);
    return node.run_until_signal();
  }
  if (words.size() != (mode == "asks" ? 5 : 4)) fail("see the top of its source for its usage");
  const Load load{parse_number(words[2]), parse_number(words[3])};
  auto node = Node::open(words[1]);
  node.host<Counter>(queue);

  Askers askers{node, load};
  const auto began = std::chrono::steady_clock::now();
  mode == "asks" ? askers.run(parse_number(words[4])) : tell_all(node, load);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
  std::size_t counted = 0;
  for (std::size_t actor = 0; actor < load.actors; ++actor)
    counted += node.actor<Counter>(queue, load.key_of(actor)).state();
  if (counted != load.messages) fail("not every message was counted once");
  std::printf("%f\n", took.count());
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { muster::bench::run({argv + 1, argv + argc}); }
