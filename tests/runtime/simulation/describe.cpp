#include "tests/runtime/simulation/describe.hpp"

#include <fmt/core.h>

#include <boost/core/demangle.hpp>
#include <typeinfo>

namespace muster::simulation {
namespace {

using namespace runtime;

std::string details(const RequestVote& m) {
  return fmt::format("term={} last={}^{} pre={} disrupt={}", m.term, m.last_index, m.last_term,
                     m.pre_vote, m.disrupt_leader);
}

std::string details(const Vote& m) {
  return fmt::format("term={} pre={} granted={}", m.term, m.pre_vote, m.granted);
}

std::string details(const Append& m) {
  return fmt::format("term={} after={}^{} entries={} commit={}", m.term, m.previous_index,
                     m.previous_term, m.entries.size(), m.commit);
}

std::string details(const Appended& m) {
  return fmt::format("term={} rejected={} last={}", m.term, m.rejected, m.last_index);
}

std::string details(const SnapshotChunk& m) {
  return fmt::format("term={} of={}^{} number={} pairs={}", m.term, m.manifest.index,
                     m.manifest.term, m.number, m.pairs.size());
}

std::string details(const SnapshotAck& m) { return fmt::format("next={}", m.next); }

std::string details(const Request& m) {
  return fmt::format("tag={} batch={} bytes={} reads={}", m.tag, m.batch.number,
                     m.batch.commands.size(), m.reads.size());
}

std::string details(const Response& m) {
  return fmt::format("tag={} replies={} expired={}", m.tag, m.replies.size(), m.expired);
}

std::string details(const Leading& m) { return fmt::format("term={}", m.term); }

std::string details(const Add& m) { return m.job.queue + ' ' + m.job.body.substr(0, 8); }

std::string details(const Bulk& m) {
  std::string text = fmt::format("action={}", static_cast<int>(m.action));
  for (const JobRef& job : m.jobs) text += fmt::format(" {} of s{}", job.id.number, job.id.shard);
  return text;
}

template <class Message>
std::string details([[maybe_unused]] const Message& m) {
  if constexpr (requires { m.job.fence; }) {
    return fmt::format("{} of s{}", m.job.id.number, m.job.id.shard);
  } else {
    return {};
  }
}

template <class Message>
std::string show(const Message& message) {
  const std::string type = boost::core::demangle(typeid(Message).name());
  return fmt::format("{} {}", type.substr(type.rfind(':') + 1), details(message));
}

template <class... Messages>
std::string show(const std::variant<Messages...>& message) {
  return std::visit([](const auto& each) { return show(each); }, message);
}

}  // namespace

std::string describe(const Envelope& envelope) {
  return fmt::format("s{} n{} -> n{} {}", envelope.shard, envelope.from, envelope.to,
                     show(envelope.body));
}

std::string describe(const Operation& operation) { return show(operation); }

std::string describe(const std::vector<Server>& servers) {
  std::string text;
  for (const Server& server : servers) {
    text +=
        fmt::format("{}n{}{}", text.empty() ? "" : " ", server.id, server.voter ? "" : "(standby)");
  }
  return text;
}

}  // namespace muster::simulation
