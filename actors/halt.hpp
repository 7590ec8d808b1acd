#pragma once

#include <spdlog/spdlog.h>

#include <cstdlib>

#include "runtime/model/storage_fault.hpp"
#include "runtime/model/text.hpp"

namespace muster::actors {

/// After a failed write the kernel may have dropped the data and forgotten the error, so that a
/// second try would succeed. Only a new process, which reads what is really there, is safe.
[[noreturn]] inline void halt(const runtime::StorageFault& fault) {
  spdlog::critical("stopping at once: {}", runtime::printable(fault.what(), 2000));
  spdlog::default_logger()->flush();
  std::_Exit(EXIT_FAILURE);
}

}  // namespace muster::actors
