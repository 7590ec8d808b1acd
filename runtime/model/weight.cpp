#include "runtime/model/weight.hpp"

#include "runtime/model/limits.hpp"

namespace muster::runtime {
namespace {

std::size_t weight_of(const JobInfo& job) {
  return sizeof job + job.body.size() + job.result.size() + job.error.size() +
         job.options->message->weight();
}

std::size_t weight_of(const Grant& grant) {
  return sizeof grant + grant.body.size() + (grant.message ? grant.message->weight() : 0) +
         (grant.resumption ? weight(grant.resumption->record.entries) : 0) +
         (grant.state->value ? grant.state->value->size() : 0);
}

std::size_t weight_of(const ActorInfo& actor) { return weight(actor); }
std::size_t weight_of(const ChildOutcome& child) { return sizeof child + child.text.size(); }
std::size_t weight_of(const std::string& item) { return sizeof(std::string) + item.size(); }
std::size_t weight_of(const RecordRun& run) { return sizeof run + run.packed.size(); }
std::size_t weight_of(const SubscriptionInfo& each) { return sizeof each + each.filter->size(); }
std::size_t weight_of(const TenantInfo& tenant) { return sizeof tenant + tenant.name.size(); }
std::size_t weight_of(const WorkerInfo& info) { return weight(info.worker); }

template <class Item>
std::size_t weight_of(const std::vector<Item>& items) {
  std::size_t bytes = 0;
  for (const Item& item : items) bytes += weight_of(item);
  return bytes;
}

}  // namespace

std::size_t weight(const StepEntry& entry) {
  return sizeof entry + entry.name.size() + (entry.value ? entry.value->size() : 0) +
         weight_of(entry.children);
}

std::size_t weight(const std::vector<StepEntry>& entries) {
  std::size_t bytes = 0;
  for (const StepEntry& entry : entries) bytes += weight(entry);
  return bytes;
}

std::size_t weight(const ActorInfo& actor) {
  std::size_t bytes = sizeof actor + actor.key.size() + (actor.state ? actor.state->size() : 0);
  for (const ActorInfo::Timer& timer : actor.timers)
    bytes += sizeof timer + timer.name.size() + timer.body.size();
  return bytes;
}

std::size_t weight(const WorkerReport& worker) {
  return sizeof worker + worker.name.size() + worker.kind.size() + worker.host.size() +
         weight_of(worker.queues) + weight_of(worker.topics);
}

std::size_t weight(const Reply& reply) {
  if (const auto* actor = std::get_if<ActorInfo>(&reply)) return weight(*actor);
  if (const auto* page = std::get_if<ActorPage>(&reply)) return weight_of(page->actors);
  if (const auto* job = std::get_if<JobInfo>(&reply)) return weight_of(*job);
  if (const auto* leased = std::get_if<Leased>(&reply)) return weight_of(leased->grants);
  if (const auto* value = std::get_if<StepValue>(&reply)) return value->bytes.size();
  if (const auto* joined = std::get_if<Joined>(&reply)) return weight_of(joined->children);
  if (const auto* entry = std::get_if<StepEntry>(&reply)) return weight(*entry);
  if (const auto* page = std::get_if<RecordPage>(&reply)) return weight(page->entries);
  if (const auto* answer = std::get_if<Exchanged>(&reply)) return weight(answer->entries);
  if (const auto* stream = std::get_if<StreamItems>(&reply)) return weight_of(stream->items);
  if (const auto* timeline = std::get_if<Timeline>(&reply))
    return timeline->events.size() * limits::detail_bytes;
  if (const auto* page = std::get_if<QueuePage>(&reply))
    return page->queues.size() * (sizeof(QueueInfo) + sizeof(Timings));
  if (const auto* list = std::get_if<TenantList>(&reply)) return weight_of(list->tenants);
  if (const auto* page = std::get_if<WorkerPage>(&reply)) return weight_of(page->workers);
  if (const auto* info = std::get_if<ScheduleInfo>(&reply)) return info->schedule.job.body.size();
  if (const auto* page = std::get_if<JobPage>(&reply)) return weight_of(page->jobs);
  if (const auto* piece = std::get_if<BackupPiece>(&reply)) return piece->bytes.size();
  if (const auto* records = topic_reply<Records>(reply)) return weight_of(records->runs);
  if (const auto* topic = topic_reply<TopicInfo>(reply)) return weight_of(topic->subscriptions);
  return 0;
}

std::size_t weight(std::span<const Reply> replies) {
  std::size_t bytes = 0;
  for (const Reply& reply : replies) bytes += weight(reply);
  return bytes;
}

}  // namespace muster::runtime
