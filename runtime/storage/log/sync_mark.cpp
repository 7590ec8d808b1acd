#include "runtime/storage/log/sync_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "runtime/storage/checksum.hpp"
#include "runtime/storage/durable_file.hpp"
#include "runtime/storage/fields.hpp"

namespace muster::runtime {
namespace {

constexpr const char* mark_file = "SYNCED";
/// Each note is as long as the last, and so replaces all of it.
constexpr std::size_t note_bytes = 56;

}  // namespace

std::optional<SyncMark::Place> SyncMark::read(const std::filesystem::path& folder) {
  if (!exists(folder / mark_file)) return std::nullopt;
  const std::string sealed = read_file(folder / mark_file);
  const auto text = unseal(sealed);
  if (!text) return std::nullopt;
  auto fields = parse_fields(*text);
  return Place{fields["segment"], fields["bytes"]};
}

SyncMark::SyncMark(const std::filesystem::path& folder)
    : descriptor_(::open((folder / mark_file).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644)) {}

SyncMark::~SyncMark() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void SyncMark::note(Place place) const {
  std::string text = field_line("segment", place.segment) + field_line("bytes", place.bytes);
  text.resize(note_bytes, ' ');
  text = seal(std::move(text));
  std::ignore = ::pwrite(descriptor_, text.data(), text.size(), 0);
}

}  // namespace muster::runtime
