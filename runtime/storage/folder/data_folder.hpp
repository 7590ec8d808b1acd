#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "runtime/model/cluster/roster.hpp"
#include "runtime/storage/folder/folder_lock.hpp"
#include "runtime/storage/format.hpp"
#include "runtime/storage/storage.hpp"

namespace muster::runtime {

/// A node's data folder, locked for as long as this lives:
///
///   identity     the format version, and who the node is, as text
///   lock         empty, and locked
///   log/         the Raft logs, which are synced before anything is answered
///   state/       the applied state, which is written behind them
///   suspect      damage was met, so all must be verified before it is used again
///   damaged-N/   what it held before a repair
///
/// Every call throws `std::runtime_error` with a message for people.
class DataFolder {
 public:
  /// Makes the folder if there is none.
  explicit DataFolder(const std::filesystem::path& path,
                      FolderLock::Use use = FolderLock::Use::write);

  /// Nothing if the folder is new.
  [[nodiscard]] std::optional<Identity> identity() const;
  [[nodiscard]] bool has_identity() const noexcept;
  /// Sets up a new folder. A crash before it returns leaves the folder new, or, if it was being
  /// recovered into, one that is refused.
  void initialise(const Identity& identity, const std::vector<LogWrite>& first_writes) const;
  void initialise(const Identity& identity, const std::function<void(Storage&)>& fill) const;
  [[nodiscard]] std::unique_ptr<Storage> open() const;
  /// Changes no byte of the folder. Any write throws.
  [[nodiscard]] std::unique_ptr<Storage> open_read_only() const;
  /// Where the node keeps the latest roster that it has seen, if any.
  [[nodiscard]] std::filesystem::path roster_file() const { return path_ / "roster"; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Whether an operator has accepted that the log may have lost its end.
  [[nodiscard]] bool may_lack_its_end() const;
  /// Notes that damage was met. Returns false if it cannot.
  bool suspect() const noexcept;
  void clear_suspicion() const;
  [[nodiscard]] static bool is_suspect(const std::filesystem::path& path);

  /// The next `damaged-N` folder. Throws after three repairs: such a disk should be replaced.
  [[nodiscard]] std::filesystem::path place_for_damaged_files() const;
  /// Moves all that it holds there, and makes it another node's, with nothing. A crash before it
  /// returns leaves a damaged folder: never a new one, nor the old node with empty logs.
  void start_afresh(const Identity& identity, const Roster& roster,
                    const std::filesystem::path& aside) const;

 private:
  std::filesystem::path path_;
  FolderLock lock_;
};

/// Whether a folder holds nothing of anybody's. The root of a new volume is not quite empty.
bool is_vacant(const std::filesystem::path& folder, std::error_code& error);

}  // namespace muster::runtime
