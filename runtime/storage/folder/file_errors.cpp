#include "runtime/storage/folder/file_errors.hpp"

#include <cerrno>

namespace muster::runtime {

void throw_file_error(int error, bool reading, const std::string& failure,
                      const std::string& reason) {
  // A bad sector and btrfs's wrong checksum are EIO. The other two are how ext4 and XFS say that.
  if ((reading && error == EIO) || error == EBADMSG || error == EUCLEAN)
    throw Damage{failure + ", which is damaged: " + reason};
  if (error == ENOSPC || error == EDQUOT) throw DiskFull{failure + ": " + reason};
  if (error == EMFILE || error == ENFILE || error == ENOMEM)
    throw Shortage{failure + ": " + reason};
  throw StorageFault{failure + ": " + reason};
}

}  // namespace muster::runtime
