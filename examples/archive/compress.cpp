#include "examples/archive/compress.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <memory>
#include <system_error>

#include "examples/archive/files.hpp"
#include "examples/archive/sha256.hpp"

namespace archive {
namespace {

constexpr unsigned block_bytes = 256 << 10;

using Gzip = std::unique_ptr<gzFile_s, int (*)(gzFile)>;

/// Opens a draft from its start. zlib closes the descriptor that it is given, so it gets its own.
Gzip open_gzip(const Draft& draft, const char* mode) {
  const int descriptor = ::dup(draft.descriptor());
  if (descriptor < 0 || ::lseek(descriptor, 0, SEEK_SET) != 0) throw_errno("cannot open its copy");
  Gzip gzip{::gzdopen(descriptor, mode), ::gzclose};
  if (gzip) return gzip;
  ::close(descriptor);
  throw std::bad_alloc{};
}

Copy write_copy(const Descriptor& original, const Draft& draft, const OnBlock& on_block) {
  Gzip gzip = open_gzip(draft, "wb");
  Copy copy;
  Sha256 hash;
  std::string block(block_bytes, '\0');
  while (const ssize_t size = ::read(original.get(), block.data(), block.size())) {
    if (size < 0) throw_errno("cannot read it");
    if (::gzwrite(gzip.get(), block.data(), static_cast<unsigned>(size)) != size) {
      throw_errno("cannot write its copy");
    }
    hash.add({block.data(), static_cast<std::size_t>(size)});
    on_block(fmt::format("compressed {} bytes", copy.bytes += size));
  }
  if (::gzclose(gzip.release()) != Z_OK) throw_errno("cannot write its copy");
  copy.sha256 = hash.hex();
  copy.compressed_bytes = ::lseek(draft.descriptor(), 0, SEEK_END);
  return copy;
}

void verify(const Draft& draft, const Copy& copy, const OnBlock& on_block) {
  Gzip gzip = open_gzip(draft, "rb");
  Sha256 hash;
  std::string block(block_bytes, '\0');
  int size = 0;
  for (std::uint64_t done = 0; (size = ::gzread(gzip.get(), block.data(), block_bytes)) > 0;) {
    hash.add({block.data(), static_cast<std::size_t>(size)});
    on_block(fmt::format("verified {} bytes", done += size));
  }
  // Closing is what tells of a stream that ends too soon.
  if (size < 0 || ::gzclose(gzip.release()) != Z_OK || hash.hex() != copy.sha256) {
    throw std::system_error{std::make_error_code(std::errc::io_error), "its copy reads back wrong"};
  }
}

}  // namespace

Copy compress(const Destination& destination, const std::filesystem::path& file,
              const OnBlock& on_block) {
  // Since the survey it may have become a link, or a FIFO whose opening would block.
  const Descriptor original{destination.source() / file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK,
                            "cannot read it"};
  struct stat status {};
  if (::fstat(original.get(), &status) != 0) throw_errno("cannot read it");
  if (!S_ISREG(status.st_mode)) {
    throw std::system_error{std::make_error_code(std::errc::not_supported),
                            "it is no longer a regular file"};
  }

  // A private file's copy is private too.
  Draft draft{destination.scratch(), (status.st_mode & 0644) | 0600};
  Copy copy = write_copy(original, draft, on_block);
  verify(draft, copy, on_block);
  draft.publish(destination.root(), Destination::copy_of(file));
  return copy;
}

}  // namespace archive
