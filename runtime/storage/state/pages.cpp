#include "runtime/storage/state/pages.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "runtime/model/storage_fault.hpp"

namespace muster::runtime::pages {
namespace {

constexpr std::size_t apart = 0xffff;

struct Layout {
  char tag;
  std::size_t row_key_size;
  std::size_t page_key_size;
  unsigned low_bits;  ///< Of the last byte of a page's key, those that tell its rows apart.
  std::size_t largest_row;

  [[nodiscard]] std::size_t rest_size() const { return row_key_size - page_key_size + 1; }
  [[nodiscard]] std::string_view rest_of(std::string_view key) const {
    return key.substr(page_key_size - 1);
  }
  [[nodiscard]] std::string page_of(std::string_view key) const {
    std::string page{key.substr(0, page_key_size)};
    page.back() = static_cast<char>(static_cast<unsigned char>(page.back()) & ~low_bits);
    return page;
  }
  [[nodiscard]] bool holds(std::string_view page, std::string_view key) const {
    const std::size_t last = page_key_size - 1;
    return key.starts_with(page.substr(0, last)) &&
           (static_cast<unsigned char>(key[last] ^ page[last]) & ~low_bits) == 0;
  }
};

/// Those of `State::blobs`, `jobs` and `by_status`. Changing one changes the stored format.
constexpr std::array layouts{Layout{'b', 9, 9, numbered_rows - 1, 2048},
                             Layout{'j', 9, 9, numbered_rows - 1, 384},
                             Layout{'s', 25, 17, 0x3f, 384}};

const Layout* layout_of(std::string_view key) {
  for (const Layout& layout : layouts) {
    if (key.size() >= layout.page_key_size && key.front() == layout.tag) return &layout;
  }
  return nullptr;
}

struct Slot {
  std::string_view rest;                  ///< Of the row's key.
  std::optional<std::string_view> value;  ///< None if the row stands apart.
};

Slot take_slot(const Layout& layout, std::string_view& page) {
  const auto take = [&page](std::size_t size) {
    if (page.size() < size) throw StorageFault{"a stored page is damaged"};
    const std::string_view taken = page.substr(0, size);
    page.remove_prefix(size);
    return taken;
  };
  Slot slot{take(layout.rest_size())};
  if (const std::size_t size = key_number(take(2), 0); size != apart) slot.value = take(size);
  return slot;
}

void append_slot(std::string& page, const Slot& slot) {
  const std::size_t size = slot.value ? slot.value->size() : apart;
  page += slot.rest;
  page += static_cast<char>(size >> 8);
  page += static_cast<char>(size);
  page += slot.value.value_or("");
}

/// `changes` are all for that page.
void repack(const Layout& layout, const std::string& key, std::span<const Change> changes,
            const Read& read, const Write& write) {
  const std::string stored = read(key).value_or("");
  std::vector<Slot> slots;
  for (std::string_view unread = stored; !unread.empty();)
    slots.push_back(take_slot(layout, unread));

  std::string page;
  page.reserve(stored.size() + changes.size() * (layout.rest_size() + 2 + layout.largest_row));
  auto old = slots.begin();
  for (const auto& [row_key, value] : changes) {
    if (row_key.size() != layout.row_key_size) throw StorageFault{"a key does not fit its table"};
    const std::string_view rest = layout.rest_of(row_key);
    while (old != slots.end() && old->rest < rest) append_slot(page, *old++);
    const bool was_apart = old != slots.end() && old->rest == rest && !(old++)->value;
    const bool stands_apart = value && value->size() > layout.largest_row;
    if (was_apart || stands_apart)
      write(std::string{key}.append(rest), stands_apart ? value : std::nullopt);
    if (value) append_slot(page, {rest, stands_apart ? std::nullopt : value});
  }
  while (old != slots.end()) append_slot(page, *old++);
  if (page != stored)
    write(key, page.empty() ? std::nullopt : std::optional<std::string_view>{page});
}

}  // namespace

std::optional<std::string> page_of_row(std::string_view key) {
  const Layout* layout = layout_of(key);
  return layout != nullptr ? std::optional{layout->page_of(key)} : std::nullopt;
}

std::optional<std::string_view> page_of_stored(std::string_view key) {
  const Layout* layout = layout_of(key);
  return layout != nullptr ? std::optional{key.substr(0, layout->page_key_size)} : std::nullopt;
}

std::string stored_begin(std::string_view begin) {
  return page_of_row(begin).value_or(std::string{begin});
}

std::string stored_end(std::string_view end) {
  const auto page = page_of_row(end);
  return page ? *page + std::string(layout_of(end)->rest_size() + 1, '\xff') : std::string{end};
}

std::optional<std::string> find(std::string_view key, std::string_view page, const Read& read) {
  const Layout& layout = *layout_of(key);
  while (!page.empty()) {
    const Slot slot = take_slot(layout, page);
    if (slot.rest != layout.rest_of(key)) continue;
    return slot.value ? std::string{*slot.value} : read(layout.page_of(key).append(slot.rest));
  }
  return std::nullopt;
}

void unpack(std::string_view stored_key, std::string_view value, std::vector<KeyValue>& rows) {
  const Layout& layout = *layout_of(stored_key);
  const auto add = [&](std::string_view rest, std::string_view row) {
    rows.push_back({std::string{stored_key.substr(0, layout.page_key_size - 1)}.append(rest),
                    std::string{row}});
  };
  if (stored_key.size() > layout.page_key_size)
    return add(stored_key.substr(layout.page_key_size), value);
  while (!value.empty()) {
    if (const Slot slot = take_slot(layout, value); slot.value) add(slot.rest, *slot.value);
  }
}

void pack(std::span<const Change> changes, const Read& read, const Write& write) {
  for (auto first = changes.begin(); first != changes.end();) {
    const Layout* layout = layout_of(first->key);
    if (layout == nullptr) {
      write(first->key, first->value);
      ++first;
      continue;
    }
    const std::string page = layout->page_of(first->key);
    const auto end = std::find_if_not(
        first, changes.end(), [&](const Change& each) { return layout->holds(page, each.key); });
    repack(*layout, page, {first, end}, read, write);
    first = end;
  }
}

}  // namespace muster::runtime::pages
