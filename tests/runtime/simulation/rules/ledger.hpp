#pragma once

#include <deque>
#include <map>
#include <optional>

#include "runtime/model/reply.hpp"
#include "tests/runtime/simulation/plan.hpp"
#include "tests/runtime/simulation/world.hpp"

namespace muster::simulation {

/// Checks what clients are promised, from what they asked and were told. Each job has a body of its
/// own, by which it is known even if its id never came back.
class Ledger {
 public:
  /// Orders questions and answers, even within one instant.
  using Moment = std::uint64_t;
  /// A node keeps the order of what it is asked in one run. Only an add with an unknown outcome may
  /// be overtaken, and only if its router has been killed since.
  struct Source {
    std::pair<NodeId, std::uint64_t> run;
    std::uint64_t router_kills = 0;
  };

  struct Record {
    NewJob job;
    Source source;
    Moment asked = 0;
    std::optional<Moment> answered;  ///< With its id.
    bool refused = false;
    const Record* parent = nullptr;  ///< It is a follow-up of the parent's attempt with this fence.
    Fence parent_fence{};

    std::optional<JobId> id;
    std::optional<Fence> first_fence;
    std::map<Fence, Moment> grants;
    /// By fence: the tries to end the job for good, less those that were refused.
    std::map<Fence, int> endings;
    std::optional<std::pair<Fence, Status>> outcome;  ///< The one that was accepted.
    Moment outcome_known = 0;
  };

  Ledger(World& world, const Plan& plan) : world_(world), plan_(plan) {}

  Moment moment() { return ++moments_; }

  /// These give the job its body.
  Record& plan_job(NewJob job, Source source);
  Record& plan_follow_up(NewJob job, const Record& parent, Fence fence);
  void added(Record& record, const Reply& reply);
  /// One of the latest jobs whose add or outcome was answered; null if there is none yet.
  Record* recent();

  Record& granted(const Grant& grant, Moment asked);
  /// A heartbeat, finish, failure or release was accepted.
  void obeyed(const Record& record, Fence fence, Moment asked) const;
  void ended(Record& record, Fence fence, Status status);

  /// The reply to a read of the job, or to a wait for it, if that is not an error.
  void read(const Record& record, const Reply& reply, Moment asked) const;
  [[nodiscard]] std::uint64_t answered_adds(const std::string& queue) { return adds_[queue]; }

  /// `jobs` are all that the shards hold, once every job has finished and no follow-up is on its
  /// way.
  void audit(const std::vector<JobInfo>& jobs);

 private:
  Record& find(const std::string& body);
  void identify(Record& record, const JobId& id);
  void audit(const Record& record, const std::map<const Record*, const JobInfo*>& stored) const;
  void audit_order(const std::vector<const Record*>& queue) const;

  World& world_;
  const Plan& plan_;
  Moment moments_ = 0;
  std::deque<Record> records_;
  std::vector<Record*> news_;
  std::map<std::string, std::uint64_t> adds_;
  std::map<ShardId, std::map<Fence, Moment>> fences_;
};

/// What the attempt with this fence gives as its result, or as its fatal error.
inline std::string signature(Fence fence) {
  return std::to_string(static_cast<std::uint64_t>(fence));
}

}  // namespace muster::simulation
