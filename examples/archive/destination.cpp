#include "examples/archive/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <stdexcept>

#include "examples/archive/names.hpp"
#include "examples/archive/sha256.hpp"

namespace archive {
namespace {

namespace fs = std::filesystem;

constexpr const char* owner_file = ".state/source";

std::string shown(const fs::path& path) { return escape(path.native()); }

fs::path open_source(const fs::path& source) {
  std::error_code error;
  fs::path real = fs::canonical(source, error);
  if (!error) fs::directory_iterator{real, error};
  if (!error) return real;
  throw std::runtime_error{fmt::format("cannot archive {}: {}", shown(source), error.message())};
}

fs::path resolve_out(const fs::path& out) {
  const fs::path real = fs::weakly_canonical(fs::absolute(out));
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const fs::path& inner, const fs::path& outer) {
  return std::mismatch(outer.begin(), outer.end(), inner.begin(), inner.end()).first == outer.end();
}

/// A file that anyone may read can owe its secrecy to a folder above it.
void make_private_folder(const fs::path& path) {
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST)
    throw_errno("cannot make a folder in the archive");
}

}  // namespace

Destination::Destination(const fs::path& source, const fs::path& out)
    : source_(open_source(source)), root_(resolve_out(out)) {
  if (source_ == root_ || is_within(source_, root_ / "files") ||
      is_within(source_, root_ / ".state")) {
    throw std::runtime_error{
        fmt::format("cannot archive {} into itself; choose another --out", shown(source_))};
  }
  if (fs::exists(root_) && !fs::is_directory(root_)) {
    throw std::runtime_error{fmt::format("{} is not a folder; choose another --out", shown(root_))};
  }
  check_owner();
}

void Destination::check_owner() const {
  if (std::string owner; std::getline(std::ifstream{root_ / owner_file}, owner)) {
    if (owner == shown(source_)) return;
    throw std::runtime_error{
        fmt::format("{} holds the archive of {}; choose another --out, or remove that one",
                    shown(root_), owner)};
  }
  for (const fs::path& taken : {checksums(), root_ / "files"}) {
    if (!fs::exists(taken)) continue;
    throw std::runtime_error{
        fmt::format("{} was not made by this program; choose another --out", shown(taken))};
  }
}

void Destination::claim() {
  fs::create_directories(root_ / ".state");
  lock_.emplace(root_ / ".state", O_RDONLY | O_DIRECTORY, "cannot open the archive");
  if (::flock(lock_->get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_errno("cannot lock the archive");
    throw std::runtime_error{fmt::format("{} is in use by another run", shown(root_))};
  }
  check_owner();
  fs::remove_all(scratch());
  make_private_folder(scratch());
  Draft owner{scratch()};
  owner.write(shown(source_) + '\n');
  owner.publish(root_, owner_file);
  make_private_folder(root_ / "files");
}

std::string Destination::tag() const {
  utsname machine{};
  ::uname(&machine);
  const auto identity = fmt::format("{}\n{}\n{}", machine.nodename, shown(source_), shown(root_));
  return Sha256{}.add(identity).hex().substr(0, 16);
}

fs::path Destination::copy_of(const fs::path& file) { return "files" / compressed_name(file); }

void Destination::write_checksums(std::string_view text) const {
  Draft draft{scratch(), 0600};
  draft.write(text);
  draft.publish(root_, checksums().filename());
}

}  // namespace archive
