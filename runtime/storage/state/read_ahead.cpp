#include "runtime/storage/state/read_ahead.hpp"

#include <utility>

namespace muster::runtime {
namespace {

/// Near misses in a row, before it reads ahead.
constexpr std::size_t misses_to_start = 12;
/// Job numbers have gaps, and other queues' jobs lie between. With fewer of a stretch's pages used,
/// reading all of them is not worth it.
constexpr std::size_t least_used_pages = 4;

}  // namespace

std::string ReadAhead::page(const std::string& key, const pages::Read& read,
                            const Commits& unwritten) {
  const std::uint64_t page = key_number(key, 1) / pages::numbered_rows;
  const std::uint64_t stride = page - std::exchange(last_page_, page);
  if (next_.spans(page)) {
    const bool goes_on = present_.pages.empty() || present_.used >= least_used_pages;
    present_ = std::exchange(next_, {});
    if (goes_on) next_ = start(present_.first + stretch_pages, read, unwritten);
    present_.pages = present_.reading.get();
  }
  if (present_.spans(page)) {
    misses_in_order_ = 0;
    if (const std::size_t place = page - present_.first; present_.usable[place]) {
      present_.usable.reset(place);
      ++present_.used;
      return std::move(present_.pages[place]);
    }
  } else if (stride > stretch_pages) {
    misses_in_order_ = 0;
  } else if (++misses_in_order_ == misses_to_start) {
    forget();
    next_ = start(page + 1, read, unwritten);
  }
  return read(key).value_or("");
}

void ReadAhead::outdate(const Changes& commit) {
  outdate(present_, commit);
  outdate(next_, commit);
}

void ReadAhead::forget() {
  present_ = {};
  next_ = {};
  misses_in_order_ = 0;
}

bool ReadAhead::Stretch::spans(std::uint64_t page) const {
  return (reading.valid() || !pages.empty()) && page - first < stretch_pages;
}

std::string ReadAhead::key_of(std::uint64_t page) const {
  std::string key(1, tag_);
  append_key(key, page * pages::numbered_rows);
  return key;
}

ReadAhead::Stretch ReadAhead::start(std::uint64_t first, const pages::Read& read,
                                    const Commits& unwritten) const {
  Stretch stretch{.first = first};
  stretch.usable.set();
  for (const auto& commit : unwritten) outdate(stretch, *commit);
  std::vector<std::string> keys;
  while (keys.size() < stretch_pages) keys.push_back(key_of(first + keys.size()));
  stretch.reading = std::async(std::launch::async, [read, slots = std::move(keys)]() mutable {
    for (std::string& slot : slots) slot = read(slot).value_or("");
    return std::move(slots);
  });
  return stretch;
}

/// A page that a commit leaves alone is the same before, during and after it.
void ReadAhead::outdate(Stretch& stretch, const Changes& commit) const {
  for (std::size_t place = 0; place < stretch_pages; ++place) {
    if (!stretch.usable[place]) continue;
    const std::string key = key_of(stretch.first + place);
    const auto later = commit.from(key);
    if (!later.empty() && pages::page_of_row(later.front().key) == key) stretch.usable.reset(place);
  }
}

}  // namespace muster::runtime
