#include "runtime/storage/format.hpp"

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {

void require_known_format(const std::filesystem::path& folder, std::uint64_t format) {
  const std::string has = quoted(folder) + " has format " + std::to_string(format);
  if (format == 1) throw StorageFault{has + ", which no release of Muster wrote or reads"};
  if (format > format_version) {
    throw StorageFault{has + ", from a newer Muster; this one reads up to " +
                       std::to_string(format_version)};
  }
}

}  // namespace muster::runtime
