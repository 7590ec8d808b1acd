#include "gateways/auth/reach.hpp"

#include <concepts>

namespace muster::resp {
namespace {

template <class T, class... Types>
concept OneOf = (std::same_as<T, Types> || ...);

struct Surveyor {
  Reach reach;

  void name(const std::string& name) { reach.names.emplace_back(name); }
  void job(runtime::JobId id) { reach.jobs.push_back(id); }

  template <class... Choices>
  void operator()(const std::variant<Choices...>& choice) {
    std::visit(*this, choice);
  }

  template <class T>
  void operator()(const T& part) {
    using namespace runtime;
    if constexpr (OneOf<T, SetPause, ShowQueue, PeekQueue>) {
      name(part.queue);
    } else if constexpr (OneOf<T, Add, Spawn, Undo>) {
      name(part.job.queue);
    } else if constexpr (OneOf<T, AddRecord, ConfigureTopic, JoinGroup, LeaveGroup, CommitOffset,
                               SeekGroup, DeleteGroup, ShowTopic, ReadRecords>) {
      name(part.topic);
    } else if constexpr (OneOf<T, Subscribe, Unsubscribe>) {
      name(part.topic);
      name(part.queue);
    } else if constexpr (OneOf<T, Heartbeat, Fail, Release, GetStep>) {
      job(part.job.id);
    } else if constexpr (OneOf<T, Signal, Rewind>) {
      job(part.job);
    } else if constexpr (OneOf<T, ShowJob, ShowHistory, AwaitJob>) {
      job(part.id);
    } else if constexpr (!OneOf<T, ScanQueues, ScanSchedules, ScanTopics, CountAll, SetStep,
                                FailStep, Sleep, AwaitSignal, Join>) {
      reach.everything = true;
    }
  }

  void operator()(const runtime::Fetch& fetch) {
    auto& list = fetch.match ? reach.globs : reach.names;
    list.insert(list.end(), fetch.lease.queues.begin(), fetch.lease.queues.end());
  }

  void operator()(const runtime::Finish& finish) {
    job(finish.job.id);
    for (const auto& follow_up : finish.follow_ups) name(follow_up.queue);
    for (const auto& record : finish.records) name(record.topic);
  }

  void operator()(const runtime::Step& step) {
    job(step.job.id);
    (*this)(step.action);
  }

  void operator()(const runtime::Bulk& bulk) {
    for (const runtime::JobRef& each : bulk.jobs) job(each.id);
  }

  void operator()(const runtime::Configure& configure) {
    name(configure.queue);
    for (const auto* target :
         {&configure.change.dead_letter_queue, &configure.change.events_topic}) {
      if (*target && !(*target)->empty()) name(**target);
    }
  }

  void operator()(const runtime::ScanJobs& scan) {
    if (scan.queue) name(*scan.queue);
  }

  void operator()(const runtime::ActOnJobs& bulk) {
    if (bulk.scan.queue) return name(*bulk.scan.queue);
    reach.everything = true;
  }

  void operator()(const runtime::PollGroup& poll) { name(poll.join.topic); }
};

}  // namespace

Reach reach_of(std::span<const runtime::Operation> operations) {
  Surveyor surveyor;
  for (const runtime::Operation& operation : operations) surveyor(operation);
  return std::move(surveyor.reach);
}

}  // namespace muster::resp
