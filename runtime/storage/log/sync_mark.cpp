#include "runtime/storage/log/sync_mark.hpp"

#include "runtime/model/storage_fault.hpp"
#include "runtime/storage/checksum.hpp"
#include "runtime/storage/folder/fields.hpp"
#include "runtime/storage/folder/quoted.hpp"

namespace muster::runtime {
namespace {

constexpr const char* mark_file = "SYNCED";
constexpr std::string_view waiver = "unknown";
/// Each note is as long as the last, and so replaces all of it, within one sector.
constexpr std::size_t note_bytes = 56;

std::string note_of(SyncMark::Place place) {
  std::string text = field_line("segment", place.segment) + field_line("bytes", place.bytes);
  text.resize(note_bytes, ' ');
  return seal(std::move(text));
}

std::string read_note(const std::filesystem::path& folder) {
  return File{folder / mark_file, File::Mode::read}.read(0, note_of({}).size());
}

}  // namespace

bool SyncMark::is_waived(const std::filesystem::path& folder) {
  return read_note(folder).find(waiver) != std::string::npos;
}

SyncMark::Place SyncMark::read(const std::filesystem::path& folder) {
  if (is_waived(folder)) return {};
  const std::string sealed = read_note(folder);
  const auto text = unseal(sealed);
  if (!text) throw Damage{quoted(folder / mark_file) + " is damaged"};
  auto fields = parse_fields(*text);
  return {fields["segment"], fields["bytes"]};
}

SyncMark::SyncMark(const std::filesystem::path& folder, Place first)
    : file_(folder / mark_file, File::Mode::write) {
  file_.write(0, note_of(first));
  file_.sync();
}

void SyncMark::note(Place place) try {
  file_.write(0, note_of(place));
} catch (const StorageFault&) {
  return;
}

}  // namespace muster::runtime
