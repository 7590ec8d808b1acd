#pragma once

#include "muster/supervisors/exit.hpp"
#include "muster/supervisors/settings.hpp"

namespace muster::supervisors {

/// Whether a child that has ended by itself comes back.
[[nodiscard]] inline bool comes_back(Restart restart, const Exit& exit) {
  switch (restart) {
    case Restart::permanent: return true;
    case Restart::transient: return !exit.clean;
    case Restart::temporary: return false;
  }
  return false;
}

/// Whether a supervisor ends with a significant child that does not come back.
[[nodiscard]] inline bool ends_supervisor(AutoShutdown setting, bool other_significant_remain) {
  switch (setting) {
    case AutoShutdown::never: return false;
    case AutoShutdown::any_significant: return true;
    case AutoShutdown::all_significant: return !other_significant_remain;
  }
  return false;
}

}  // namespace muster::supervisors
