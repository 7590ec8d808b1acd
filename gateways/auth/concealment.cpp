#include "gateways/auth/concealment.hpp"

#include <algorithm>
#include <functional>

#include "runtime/model/overloaded.hpp"

namespace muster::gateway {
namespace {

using namespace runtime;

// How the state machine's own texts bring in a name. Quotes in a name are not escaped.
constexpr std::string_view before_destination = "moved to queue '";
constexpr std::string_view before_source = " of topic '";
constexpr std::string_view before_actors = "a cycle of asks";

void conceal_name(const Permit& permit, std::string& name) {
  if (!name.empty() && !permit.covers(name)) name = hidden_name;
}

/// The name ends with the text, which may have been cut short, or before a further reason.
void conceal_after(const Permit& permit, std::string_view words, std::string& text) {
  const std::size_t found = text.find(words);
  if (found == std::string::npos) return;
  const std::size_t start = found + words.size();
  const std::string_view rest = std::string_view{text}.substr(start);
  const std::size_t end = rest.ends_with('\'') ? rest.size() - 1 : rest.size();
  if (permit.covers(rest.substr(0, std::min(rest.find("': "), end)))) return;
  const std::size_t reason = rest.rfind("': ");
  text.replace(start, reason == std::string::npos ? reason : reason + 1,
               std::string{hidden_name} + '\'');
}

/// The error of an ask goes on to name the actors of its cycle, which may be of any queues.
void conceal_cycle(std::string& error) {
  const std::size_t found = error.find(before_actors);
  if (found != std::string::npos) error.resize(found + before_actors.size());
}

void conceal_job(const Permit& permit, JobInfo& job) {
  conceal_cycle(job.error);
  conceal_after(permit, before_destination, job.error);
}

void conceal_queue(const Permit& permit, QueueInfo& queue) {
  for (auto* target : {&queue.settings.dead_letter_queue, &queue.settings.events_topic}) {
    if (*target) conceal_name(permit, **target);
  }
}

void conceal_event(const Permit& permit, Event& event) {
  if (event.kind == Event::Kind::undo) return conceal_name(permit, event.detail);
  if (event.kind == Event::Kind::added) conceal_after(permit, before_source, event.detail);
  conceal_after(permit, before_destination, event.detail);
  conceal_cycle(event.detail);
}

void conceal_children(const Permit& permit, std::vector<ChildOutcome>& children) {
  for (ChildOutcome& child : children) {
    if (child.status == Status::cancelled) conceal_after(permit, before_destination, child.text);
    if (child.status == Status::dead) conceal_cycle(child.text);
  }
}

void conceal_entries(const Permit& permit, std::vector<StepEntry>& entries) {
  for (StepEntry& entry : entries) conceal_children(permit, entry.children);
}

/// A worker is shown if it serves something that the token covers, and then only with that.
void conceal_workers(const Permit& permit, std::vector<WorkerInfo>& workers) {
  const auto is_hidden = [&permit](const std::string& name) { return !permit.covers(name); };
  for (WorkerInfo& info : workers) {
    std::erase_if(info.worker.queues, is_hidden);
    std::erase_if(info.worker.topics, is_hidden);
  }
  std::erase_if(workers, [](const WorkerInfo& info) {
    return info.worker.queues.empty() && info.worker.topics.empty();
  });
}

}  // namespace

void conceal(const Permit& permit, Reply& reply) {
  const auto* schedule = std::get_if<ScheduleInfo>(&reply);
  if (schedule != nullptr && !permit.covers(schedule->schedule.job.queue)) reply = Nothing{};
  const auto keep = [&permit](auto& list, auto name_of) {
    std::erase_if(list, [&](const auto& item) { return !permit.covers(name_of(item)); });
  };
  const Overloaded of_topics{
      [&](TopicPage& page) { keep(page.topics, std::identity{}); },
      [&](TopicInfo& topic) { keep(topic.subscriptions, std::mem_fn(&SubscriptionInfo::queue)); },
      [](auto&) {}};
  const Overloaded of_all{[&](JobInfo& job) { conceal_job(permit, job); },
                          [&](QueueInfo& queue) { conceal_queue(permit, queue); },
                          [&](JobPage& page) {
                            keep(page.jobs, std::mem_fn(&JobInfo::queue));
                            for (JobInfo& job : page.jobs) conceal_job(permit, job);
                          },
                          [&](QueuePage& page) {
                            keep(page.queues, std::mem_fn(&QueueInfo::name));
                            for (QueueInfo& queue : page.queues) conceal_queue(permit, queue);
                          },
                          [&](SchedulePage& page) {
                            keep(page.schedules,
                                 [](const ScheduleInfo& info) { return info.schedule.job.queue; });
                          },
                          [&](WorkerPage& page) { conceal_workers(permit, page.workers); },
                          [&](Timeline& timeline) {
                            for (Event& event : timeline.events) conceal_event(permit, event);
                          },
                          [&](Joined& joined) { conceal_children(permit, joined.children); },
                          [&](StepEntry& entry) { conceal_children(permit, entry.children); },
                          [&](RecordPage& page) { conceal_entries(permit, page.entries); },
                          [&](Exchanged& exchanged) { conceal_entries(permit, exchanged.entries); },
                          [&](Leased& leased) {
                            for (Grant& grant : leased.grants) {
                              if (grant.resumption)
                                conceal_entries(permit, grant.resumption.edit().record.entries);
                            }
                          },
                          [&](TopicReply& topic) { std::visit(of_topics, topic); },
                          [](auto&) {}};
  std::visit(of_all, reply);
}

void conceal(const Permit& permit, supervisors::TreeEntry& entry) {
  // A supervisor that gave up names the child that it gave up on, and a crash may quote anything.
  if (!entry.last_exit.empty()) entry.last_exit = hidden_name;
  if (entry.id != "queues" && entry.id != "pools") {
    for (supervisors::TreeEntry& child : entry.children) conceal(permit, child);
    return;
  }
  std::erase_if(entry.children, [&](const supervisors::TreeEntry& child) {
    // The pool of a consumer group is GROUP@TOPIC.
    return !permit.covers(child.id) ||
           (entry.id == "pools" && !permit.covers(child.id.substr(child.id.rfind('@') + 1)));
  });
}

}  // namespace muster::gateway
