#include "actors/halt.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <mutex>

#include "runtime/model/text.hpp"
#include "runtime/storage/folder/file_errors.hpp"
#include "runtime/storage/folder/space.hpp"

namespace muster::actors {
namespace {

bool prepare_restart(const NodeContext& context, const runtime::StorageFault& fault) {
  // A folder that has been emptied or unmounted would pass for a new one.
  if (!context.folder || !context.folder->has_identity()) return false;
  if (dynamic_cast<const runtime::DiskFull*>(&fault) != nullptr) {
    runtime::spend_reserve(context.folder->path());
    return true;
  }
  if (dynamic_cast<const runtime::Shortage*>(&fault) != nullptr) return true;
  return dynamic_cast<const runtime::Damage*>(&fault) != nullptr && context.folder->suspect() &&
         context.membership.roster().members.size() > 1;
}

}  // namespace

void halt(const NodeContext& context, const runtime::StorageFault& fault) {
  static std::mutex first_fault;
  const std::lock_guard lock{first_fault};
  spdlog::critical("stopping at once: {}", runtime::printable(fault.what(), 2000));
  spdlog::default_logger()->flush();
  if (prepare_restart(context, fault) && context.restart_process) context.restart_process();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace muster::actors
