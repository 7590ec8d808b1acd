#pragma once

#include <filesystem>

#include "runtime/model/cluster/roster.hpp"

namespace muster::runtime {

/// An empty roster if there is no such file. Throws `StorageFault`, as does the next.
Roster read_roster(const std::filesystem::path& file);
void write_roster(const std::filesystem::path& file, const Roster& roster);

}  // namespace muster::runtime
