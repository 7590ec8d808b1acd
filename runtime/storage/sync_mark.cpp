#include "runtime/storage/sync_mark.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

#include "runtime/storage/checksum.hpp"
#include "runtime/storage/durable_file.hpp"
#include "runtime/storage/fields.hpp"

namespace muster::runtime {
namespace {

/// Each note is as long as the last, and so replaces all of it.
constexpr std::size_t note_bytes = 56;

}  // namespace

std::uint64_t SyncMark::number_of(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  return parse_number(stem.substr(stem.find('-') + 1)).value_or(0);
}

std::optional<SyncMark::Place> SyncMark::read(const std::filesystem::path& mark) {
  if (!exists(mark)) return std::nullopt;
  const std::string sealed = read_file(mark);
  const auto text = unseal(sealed);
  if (!text) return std::nullopt;
  auto fields = parse_fields(*text);
  return Place{fields["file"], fields["bytes"]};
}

SyncMark::SyncMark(const std::filesystem::path& mark, const std::filesystem::path& file)
    : descriptor_(::open(mark.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644)),
      file_(number_of(file)) {}

SyncMark::~SyncMark() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void SyncMark::note(std::uint64_t bytes) const {
  std::string text = field_line("file", file_) + field_line("bytes", bytes);
  text.resize(note_bytes, ' ');
  text = seal(std::move(text));
  std::ignore = ::pwrite(descriptor_, text.data(), text.size(), 0);
}

}  // namespace muster::runtime
