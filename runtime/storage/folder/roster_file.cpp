#include "runtime/storage/folder/roster_file.hpp"

#include "runtime/shard/table.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {

Roster read_roster(const std::filesystem::path& file) {
  if (!exists(file)) return {};
  const std::string bytes = read_file(file);
  if (const auto intact = unseal(bytes)) return decode_stored<Roster>(*intact);
  throw Damage{quoted(file) + " is damaged"};
}

void write_roster(const std::filesystem::path& file, const Roster& roster) {
  const std::filesystem::path draft = file.string() + ".new";
  write_file_durably(draft, seal(encode(roster)));
  rename_durably(draft, file);
}

}  // namespace muster::runtime
