#include "runtime/replication/router/backups.hpp"

#include <memory>

#include "runtime/model/overloaded.hpp"
#include "runtime/replication/router/gather.hpp"

namespace muster::runtime {
namespace {

void ignore_part(Reply& /*sum*/, Reply&& /*part*/) {}

}  // namespace

void Backups::start(const BackupQuery& query, Answer answer) {
  const Overloaded route{
      [&](const BeginBackup& begin) {
        // No shard should pause while another has no leader.
        ask_all(CountAll{}, [this, id = begin.id, next = std::move(answer)](Reply&& reply) {
          std::holds_alternative<Error>(reply) ? next(std::move(reply)) : pin(id, next);
        });
      },
      [&](const ReadBackup& read) {
        if (read.shard >= clients_.size())
          return answer(Error{ErrorCode::invalid, "no such shard"});
        clients_[read.shard].read(Query{query}, std::move(answer));
      },
      [&](const EndBackup&) { ask_all(query, std::move(answer)); }};
  std::visit(route, query);
}

void Backups::send(std::vector<Envelope>& out) {
  for (const BackupId id : std::exchange(to_resume_, {})) {
    for (std::size_t shard = 0; shard < clients_.size(); ++shard)
      out.push_back({self_, every_node, static_cast<ShardId>(shard), Resume{id}});
  }
}

void Backups::pin(BackupId id, Answer answer) {
  const Answer finish = [this, id, answer = std::move(answer)](Reply&& reply) {
    if (std::holds_alternative<Error>(reply)) start(EndBackup{id}, [](Reply&&) {});
    answer(std::move(reply));
  };
  const auto pinned = std::make_shared<std::vector<LogIndex>>(clients_.size());
  const auto resume = [this, id, pinned, finish](Reply&& reply) {
    to_resume_.push_back(id);
    std::holds_alternative<Error>(reply) ? finish(std::move(reply)) : confirm(id, *pinned, finish);
  };
  const Answer all = gather(clients_.size(), Done{}, resume, ignore_part);
  for (std::size_t shard = 0; shard < clients_.size(); ++shard) {
    clients_[shard].read(Query{BackupQuery{BeginBackup{id}}}, [pinned, shard, all](Reply&& reply) {
      if (const auto* index = std::get_if<Count>(&reply)) (*pinned)[shard] = index->jobs;
      all(std::move(reply));
    });
  }
}

void Backups::confirm(BackupId id, const std::vector<LogIndex>& pinned, Answer answer) {
  const auto add_shard = [](Reply& sum, Reply&& part) {
    auto& begun = std::get<BackupBegun>(sum);
    ++begun.shards;
    if (const auto* count = std::get_if<Count>(&part)) begun.jobs += count->jobs;
  };
  const Answer all = gather(clients_.size(), BackupBegun{}, std::move(answer), add_shard);
  for (std::size_t shard = 0; shard < clients_.size(); ++shard)
    clients_[shard].read(ConfirmPin{id, pinned[shard]}, all);
}

void Backups::ask_all(const Query& query, Answer answer) {
  const Answer all = gather(clients_.size(), Done{}, std::move(answer), ignore_part);
  for (ShardClient& client : clients_) client.read(query, all);
}

}  // namespace muster::runtime
