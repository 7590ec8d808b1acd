#include "runtime/storage/pages.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "runtime/model/storage_fault.hpp"

namespace muster::runtime::pages {
namespace {

constexpr std::size_t largest_row = 384;
constexpr std::size_t apart = 0xffff;

struct Layout {
  char tag;
  std::size_t row_key_size;
  std::size_t page_key_size;
  unsigned low_bits;  ///< Of the last byte of a page's key, those that tell its rows apart.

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

/// Those of `State::jobs` and `State::by_status`. Changing one changes the stored format.
constexpr std::array layouts{Layout{'j', 9, 9, 0x0f}, Layout{'s', 25, 17, 0x3f}};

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

struct Edit {
  std::string_view key;
  std::optional<std::string_view> value;  ///< None if the row is erased, or stands apart.
  bool stands_apart = false;
};

/// `edits` are in order, and all for that page.
void repack(const Layout& layout, const std::string& key, std::span<const Edit> edits,
            const Read& read, const Changes::Write& write) {
  const std::string stored = read(key).value_or("");
  std::vector<Slot> slots;
  for (std::string_view unread = stored; !unread.empty();)
    slots.push_back(take_slot(layout, unread));

  std::string page;
  page.reserve(stored.size() + edits.size() * (layout.rest_size() + 2 + largest_row));
  auto old = slots.begin();
  for (auto edit = edits.begin(); edit != edits.end(); ++edit) {
    const std::string_view rest = layout.rest_of(edit->key);
    while (old != slots.end() && old->rest < rest) append_slot(page, *old++);
    bool was_apart = old != slots.end() && old->rest == rest && !(old++)->value;
    for (; edit + 1 != edits.end() && edit[1].key == edit->key; ++edit)
      was_apart |= edit->stands_apart;
    if (was_apart && !edit->stands_apart) write(std::string{key}.append(rest), std::nullopt);
    if (edit->value || edit->stands_apart) append_slot(page, {rest, edit->value});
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

void Changes::add(std::string_view key, std::optional<std::string_view> value, const Write& write) {
  const Layout* layout = layout_of(key);
  if (layout == nullptr) return write(key, value);
  if (key.size() != layout->row_key_size) throw StorageFault{"a key does not fit its table"};
  Change& change = changes_.emplace_back(Change{bytes_.size(), key.size()});
  bytes_ += key;
  if (value && value->size() > largest_row) {
    change.stands_apart = true;
    write(layout->page_of(key).append(layout->rest_of(key)), value);
  } else if (value) {
    change.value_size = value->size();
    bytes_ += *value;
  }
}

void Changes::pack(const Read& read, const Write& write) const {
  const std::string_view bytes = bytes_;
  std::vector<Edit> edits;
  edits.reserve(changes_.size());
  for (const Change& change : changes_) {
    Edit& edit = edits.emplace_back(
        Edit{bytes.substr(change.offset, change.key_size), std::nullopt, change.stands_apart});
    if (change.value_size)
      edit.value = bytes.substr(change.offset + change.key_size, *change.value_size);
  }
  const auto by_key = [](const Edit& a, const Edit& b) { return a.key < b.key; };
  if (!std::is_sorted(edits.begin(), edits.end(), by_key))
    std::stable_sort(edits.begin(), edits.end(), by_key);

  for (auto first = edits.begin(); first != edits.end();) {
    const Layout& layout = *layout_of(first->key);
    const std::string page = layout.page_of(first->key);
    const auto end = std::find_if_not(
        first, edits.end(), [&](const Edit& edit) { return layout.holds(page, edit.key); });
    repack(layout, page, {first, end}, read, write);
    first = end;
  }
}

}  // namespace muster::runtime::pages
