#include "tests/fuzz/gateway.hpp"

#include <algorithm>

#include "tests/fuzz/targets.hpp"
#include "tests/runtime/audit/audit.hpp"

namespace muster::fuzz {

using namespace runtime;
using namespace std::chrono_literals;

class Gateway::Broker : public actors::Broker {
 public:
  explicit Broker(test::Rig& rig) : rig_(rig) {}

  void submit(std::vector<actors::Call> calls) override {
    for (actors::Call& call : calls) {
      Open& open = open_.emplace_back(Open{std::move(call)});
      for (Operation& each : open.call.operations) open.replies.push_back(rig_.start(each));
    }
  }
  void stop_waiting(actors::CallId /*call*/) override { rig_.stop_waiting(); }

  /// Ends the calls that have all their replies.
  void complete() {
    std::erase_if(open_, [](const Open& open) {
      std::vector<Reply> replies;
      for (const test::Rig::Pending& reply : open.replies) {
        if (!*reply) return false;
        replies.push_back(**reply);
      }
      open.call.done(std::move(replies));
      return true;
    });
  }
  [[nodiscard]] bool idle() const { return open_.empty(); }

 private:
  struct Open {
    actors::Call call;
    std::vector<test::Rig::Pending> replies;
  };

  test::Rig& rig_;
  std::vector<Open> open_;
};

Gateway::Gateway(gateway::WireProtocol dialect)
    : dialect_(std::move(dialect)),
      broker_(std::make_shared<Broker>(rig_)),
      dispatcher_(
          broker_, [] {}, host_.buffers) {
  constexpr NodeId self = test::Rig::self;
  host_.node_id = node_name(self);
  host_.look_at_cluster = [] {
    const actors::ClusterStatus::Shard shard{NodeId{self}, {self}};
    return actors::ClusterStatus{{{.id = self, .up = true}}, {shard, shard}};
  };
  host_.all_trees = [](const auto& done) { done({{.node = self}}); };
  host_.restart = [](std::string_view path, const auto& done) { done(path == "router"); };
  reconnect();
}

Gateway::~Gateway() = default;

std::string Gateway::next_line(std::string_view& script) {
  std::string line{take_until(script, "\n")};
  if (const auto time = line.starts_with('+') ? parse_duration(line.substr(1)) : std::nullopt) {
    // A schedule may fire each second, so a long time passes as an outage.
    *time <= 5s ? rig_.advance(*time) : rig_.crash(std::min<Millis>(*time, 1000h));
    return "";
  }
  for (std::size_t at = 0; (at = line.find_first_of("@#", at)) != line.npos; ++at) {
    const std::vector<std::string>& known = line[at] == '@' ? tokens_ : ids_;
    const char digit = line[at + 1];
    if (known.empty() || digit < '0' || digit > '9') continue;
    line.replace(at, 2, known[known.size() - 1 - (digit - '0') % known.size()]);
  }
  return line;
}

void Gateway::reconnect() {
  session_ = dialect_.open({.id = gateway::ClientId{++last_client_}}, host_, dispatcher_);
}

std::string Gateway::exchange(std::string_view bytes) {
  session_->receive(bytes);
  std::string output;
  for (int waits = 0, turns = 0; true;) {
    require(++turns < 10'000, "a request ends");
    if (turn(output)) continue;
    if (broker_->idle()) break;
    require(++waits < 10, "a request is answered");
    waits == 1 ? rig_.advance(1s) : session_->drain();
  }
  note_ids(output);
  return output;
}

void Gateway::audit() {
  rig_.flush();
  for (ShardId shard = 0; shard < rig_.shards(); ++shard)
    test::audit(test::read_all(rig_.store(shard)));
}

/// Returns whether anything has happened.
bool Gateway::turn(std::string& output) {
  const bool unfinished = session_->advance();
  const std::size_t size = session_->output().size();
  output += session_->output();
  if (size > 0) session_->sent(size);
  dispatcher_.flush();
  broker_->complete();
  std::vector<gateway::Completion> completions = dispatcher_.take_completions();
  for (gateway::Completion& each : completions) {
    if (each.client == session_->client().id)
      session_->complete(each.call, std::move(each.replies));
  }
  return unfinished || size > 0 || !completions.empty();
}

void Gateway::note_ids(std::string_view output) {
  constexpr std::size_t id_bytes = 40;
  for (std::size_t at = 0; (at = output.find("D-", at)) != output.npos; ++at) {
    const std::string word{output.substr(at, output.find_first_of("\r\" ", at) - at)};
    std::vector<std::string>& known = word.size() > id_bytes ? tokens_ : ids_;
    if (parse_job_ref(word) && std::ranges::count(known, word) == 0) known.push_back(word);
  }
}

}  // namespace muster::fuzz
