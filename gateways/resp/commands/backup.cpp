#include "gateways/resp/commands/backup.hpp"

#include "actors/entropy.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/storage/format.hpp"

namespace muster::resp {
namespace {

using namespace runtime;

Plan begin_backup() {
  const std::uint64_t id = actors::draw_entropy() >> 1;  // RESP's integers are signed.
  return ask(Query{BackupQuery{BeginBackup{BackupId{id}}}},
             [id](Response& response, const BackupBegun& begun) {
               response.out.array(8);
               response.out.field("id", id);
               response.out.field("format", format_version);
               response.out.field("shards", begun.shards);
               response.out.field("jobs", begun.jobs);
             });
}

Plan read_backup(Arguments& arguments) {
  const ReadBackup read{
      BackupId{arguments.number("the backup's id")},
      static_cast<ShardId>(arguments.number("the shard", 0, runtime::limits::shards - 1)),
      arguments.number("the piece")};
  return ask(Query{BackupQuery{read}}, [](Response& response, const BackupPiece& piece) {
    response.out.array(2);
    response.out.bulk(piece.bytes);
    response.out.integer(piece.jobs);
  });
}

}  // namespace

Plan backup(Arguments& arguments, const Host& /*host*/) {
  if (arguments.accept("BEGIN")) return begin_backup();
  if (arguments.accept("READ")) return read_backup(arguments);
  if (arguments.accept("END"))
    return ask(Query{BackupQuery{EndBackup{BackupId{arguments.number("the backup's id")}}}}, as_ok);
  arguments.refuse_unknown("subcommand");
  return {};
}

}  // namespace muster::resp
