#pragma once

#include <algorithm>
#include <vector>

#include "runtime/model/topic.hpp"

namespace muster::gateway {

/// How far one connection has read, for each member that it polls as. A connection that breaks may
/// have lost records, so the next one starts from what is committed.
class Polls {
 public:
  [[nodiscard]] runtime::Progress recall(const runtime::JoinGroup& member) {
    const auto known = find(member);
    return known != polls_.end() ? known->progress : runtime::Progress{};
  }

  void remember(const runtime::JoinGroup& member, const runtime::Progress& progress) {
    if (const auto known = find(member); known != polls_.end()) {
      known->progress = progress;
      return;
    }
    if (polls_.size() == max_members) polls_.erase(polls_.begin());
    polls_.push_back({member, progress});
  }

 private:
  static constexpr std::size_t max_members = 256;

  std::vector<runtime::PollGroup>::iterator find(const runtime::JoinGroup& member) {
    return std::find_if(polls_.begin(), polls_.end(), [&](const runtime::PollGroup& poll) {
      return poll.join.member == member.member && poll.join.group == member.group &&
             poll.join.topic == member.topic;
    });
  }

  std::vector<runtime::PollGroup> polls_;
};

}  // namespace muster::gateway
