#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "runtime/storage/storage.hpp"

namespace muster::runtime {

/// The version of all that a data folder holds. A binary refuses a folder of a later one.
inline constexpr unsigned format_version = 1;

/// A node's data folder, locked for as long as this lives:
///
///   identity   the format version, and who the node is, as text
///   log/       the Raft logs, which are synced before anything is answered
///   state/     the applied state, which is written behind them
///
/// Every call throws `std::runtime_error` with a message for people.
class DataFolder {
 public:
  /// Makes the folder if there is none.
  explicit DataFolder(const std::filesystem::path& path);
  DataFolder(const DataFolder&) = delete;
  ~DataFolder();

  /// Nothing if the folder is new.
  [[nodiscard]] std::optional<Identity> identity() const;
  /// Sets up a new folder. A crash before it returns leaves the folder new, or, if it was being
  /// recovered into, one that is refused.
  void initialise(const Identity& identity, const std::vector<LogWrite>& first_writes) const;
  void initialise(const Identity& identity, const std::function<void(Storage&)>& fill) const;
  [[nodiscard]] std::unique_ptr<Storage> open() const;
  /// Changes no byte of the folder. Any write throws.
  [[nodiscard]] std::unique_ptr<Storage> open_read_only() const;
  /// Where the node keeps the latest roster that it has seen, if any.
  [[nodiscard]] std::filesystem::path roster_file() const { return path_ / "roster"; }

 private:
  std::filesystem::path path_;
  int lock_ = -1;
};

}  // namespace muster::runtime
