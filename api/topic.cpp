#include "muster/topic.hpp"

#include "actors/pool/outcome.hpp"
#include "api/consumer.hpp"
#include "api/node_parts.hpp"
#include "runtime/model/text.hpp"

namespace muster {
namespace {

constexpr std::size_t append_batch_records = 1'000;
constexpr std::size_t append_batch_bytes = 4 << 20;
constexpr Duration shortest_member_lease{100};

void change_topic(detail::Client& client, runtime::TopicCommand command) {
  client.ask<runtime::Done>(runtime::Command{std::move(command)});
}

std::optional<Error> check_consumer(const detail::ConsumerSettings& settings) {
  const ConsumeOptions& options = settings.options;
  const runtime::PollGroup poll{{settings.topic, settings.group, settings.node, options.lease}};
  if (const auto broken = check_topic_fetch(poll)) return detail::to_public(*broken);
  if (const auto broken = runtime::check(runtime::Add{{options.dead_letter_queue}}))
    return detail::to_public(*broken);
  if (options.concurrency == 0 || options.concurrency > runtime::limits::partitions)
    return Error{ErrorCode::invalid, "a consumer's concurrency must be from 1 to 256"};
  if (options.batch == 0) return Error{ErrorCode::invalid, "a consumer's batch must be at least 1"};
  if (options.lease < shortest_member_lease)
    return Error{ErrorCode::invalid, "a consumer's lease must be at least 100ms"};
  if (options.stall_timeout <= Duration{0} || options.stall_timeout > runtime::max_duration)
    return Error{ErrorCode::invalid, "a consumer's stall_timeout must be from 1ms to 36500d"};
  if (options.stop_timeout <= Duration{0} || options.stop_timeout > runtime::max_duration)
    return Error{ErrorCode::invalid, "a consumer's stop_timeout must be from 1ms to 36500d"};
  return std::nullopt;
}

}  // namespace

Topic Node::topic(std::string_view name) const { return {parts().client, std::string{name}}; }

void Node::start_consumer(std::string_view topic, std::string_view group,
                          const ConsumeOptions& options, detail::RecordHandler handler,
                          bool takes_stop_token) {
  detail::NodeParts& own = parts();
  own.client->require_open();
  detail::ConsumerSettings settings{std::string{topic},
                                    std::string{group},
                                    own.node.id().substr(0, 16),
                                    options,
                                    std::move(handler),
                                    takes_stop_token,
                                    own.node.broker()};
  if (const auto broken = check_consumer(settings)) throw Error{*broken};
  // A test's clock jumps further than any lease.
  if (own.manual_clock) settings.options.lease = runtime::max_duration;
  const auto count_busy = [busy = settings.busy] { return busy->load(); };
  const supervisors::ChildSpec branch = detail::consumer_spec(std::move(settings));
  detail::start_or_throw([&] { own.node.add_pool(branch); });
  own.presences.add(branch.id,
                    {.name = actors::name_of_worker(branch.id),
                     .topics = {std::string{topic}},
                     .slots = options.concurrency},
                    count_busy);
}

std::vector<RecordId> Topic::append_all(std::vector<Unsent> records) const {
  std::vector<std::vector<runtime::Operation>> batches(1);
  std::size_t bytes = 0;
  for (Unsent& unsent : records) {
    runtime::AddRecord record{name_, std::move(unsent.body), std::move(unsent.options.key),
                              std::move(unsent.options.dedup)};
    if (const auto broken = check_record(record)) throw detail::to_public(*broken);
    if (batches.back().size() == append_batch_records || bytes >= append_batch_bytes) {
      batches.emplace_back();
      bytes = 0;
    }
    bytes += record.body.size();
    batches.back().emplace_back(runtime::Command{runtime::TopicCommand{std::move(record)}});
  }
  std::vector<RecordId> ids;
  for (const auto& batch : batches) {
    for (const runtime::Reply& reply : client_->ask_all(batch)) {
      if (const auto* error = std::get_if<runtime::Error>(&reply)) throw detail::to_public(*error);
      const auto& added = *runtime::topic_reply<runtime::RecordAdded>(reply);
      ids.push_back({added.partition, added.offset});
    }
  }
  return ids;
}

std::vector<Record<Bytes>> Topic::read_bytes(RecordId from, std::uint32_t count) const {
  const runtime::ReadRecords request{name_, from.partition, {.offset = from.offset}, count};
  const auto reply = client_->ask<runtime::TopicReply>(runtime::TopicFetch{request});
  std::vector<Record<Bytes>> records;
  if (!reply) return records;
  for (const runtime::RecordRun& run : std::get<runtime::Records>(*reply).runs) {
    for_each_record(run, [&](runtime::Offset offset, const runtime::RecordView& record) {
      records.push_back(detail::to_record(run.partition, offset, record));
    });
  }
  return records;
}

void Topic::subscribe(std::string_view queue, From from) const {
  change_topic(*client_, runtime::Subscribe{name_, std::string{queue}, from == From::earliest});
}

void Topic::subscribe(std::string_view queue, std::string_view filter, From from) const {
  change_topic(*client_,
               runtime::Subscribe{
                   name_, std::string{queue}, from == From::earliest, {}, std::string{filter}});
}

void Topic::unsubscribe(std::string_view queue) const {
  change_topic(*client_, runtime::Unsubscribe{name_, std::string{queue}});
}

void Topic::seek(std::string_view group, From to) const {
  using At = runtime::Start::At;
  const runtime::Start start{to == From::earliest ? At::earliest : At::latest};
  change_topic(*client_, runtime::SeekGroup{name_, std::string{group}, start});
}

void Topic::seek(std::string_view group, std::chrono::system_clock::time_point to) const {
  const runtime::Start start{.at = runtime::Start::At::time,
                             .time = std::chrono::floor<runtime::Micros>(to)};
  change_topic(*client_, runtime::SeekGroup{name_, std::string{group}, start});
}

void Topic::seek(std::string_view group, RecordId to) const {
  change_topic(*client_,
               runtime::SeekGroup{name_, std::string{group}, {.offset = to.offset}, to.partition});
}

void Topic::configure(const TopicSettings& settings) const {
  change_topic(*client_,
               runtime::ConfigureTopic{name_,
                                       {settings.partitions, settings.retention,
                                        settings.retention_bytes, settings.dedup_window}});
}

TopicInfo Topic::info() const {
  const auto reply = client_->ask<runtime::TopicReply>(
      runtime::Query{runtime::TopicQuery{runtime::ShowTopic{name_}}});
  if (!reply) return {.partitions = std::vector<PartitionInfo>(1)};
  const auto& topic = std::get<runtime::TopicInfo>(*reply);
  TopicInfo info;
  for (const runtime::PartitionInfo& partition : topic.partitions)
    info.partitions.push_back({partition.earliest, partition.end, partition.bytes});
  for (const runtime::SubscriptionInfo& subscription : topic.subscriptions)
    info.subscribed_queues.push_back(subscription.queue);
  for (const runtime::GroupInfo& group : topic.groups) {
    GroupInfo& shown = info.groups.emplace_back(GroupInfo{group.name, group.members});
    for (const runtime::Seat& seat : group.seats) {
      shown.lag += lag_of(seat, topic.partitions.at(seat.partition));
      shown.missed += missed_by(seat, topic.partitions.at(seat.partition));
    }
  }
  return info;
}

std::uint64_t Topic::lag(std::string_view group) const {
  const TopicInfo topic = info();
  for (const GroupInfo& each : topic.groups) {
    if (each.name == group) return each.lag;
  }
  std::uint64_t records = 0;
  for (const PartitionInfo& partition : topic.partitions)
    records += partition.end - partition.earliest;
  return records;
}

}  // namespace muster
