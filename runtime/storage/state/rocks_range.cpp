#include "runtime/storage/state/rocks_range.hpp"

#include <algorithm>

#include "runtime/storage/state/pages.hpp"
#include "runtime/storage/state/rocks.hpp"

namespace muster::runtime {
namespace {

std::string after_prefix(std::string prefix) {
  ++prefix.back();
  return prefix;
}

}  // namespace

Range::Range(rocksdb::DB& db, const std::string& prefix, std::string_view begin,
             std::optional<std::string_view> end, StateStore::Direction direction, bool fill_cache)
    : begin_(begin),
      end_(end),
      forward_(direction == StateStore::Direction::forward),
      prefix_size_(prefix.size()),
      lower_(prefix + pages::stored_begin(begin)),
      upper_(end ? prefix + pages::stored_end(*end) : after_prefix(prefix)) {
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &lower_slice_;
  options.iterate_upper_bound = &upper_slice_;
  options.fill_cache = fill_cache;
  iterator_.reset(db.NewIterator(options));
  forward_ ? iterator_->SeekToFirst() : iterator_->SeekToLast();
}

bool Range::has_more() {
  require(iterator_->status(), "read the state");
  return iterator_->Valid();
}

bool Range::walk(const StateStore::Visitor& visit) {
  while (has_more()) {
    const auto of_page = pages::page_of_stored(key());
    if (!of_page) {
      // Moving reads the next value, which may be large, so it waits until that is wanted.
      if (!visit(key(), iterator_->value().ToStringView())) return false;
      move();
      continue;
    }
    for (const KeyValue& row : take_page(std::string{*of_page})) {
      const bool within = row.key >= begin_ && (!end_ || row.key < *end_);
      if (within && !visit(row.key, row.value)) return false;
    }
  }
  return true;
}

std::vector<KeyValue> Range::take() {
  const std::string page{pages::page_of_stored(key()).value_or("")};
  const std::string_view value = iterator_->value().ToStringView();
  std::vector<KeyValue> rows;
  if (page.empty()) {
    rows.push_back({std::string{key()}, std::string{value}});
  } else {
    pages::unpack(key(), value, key() == page ? held_ : rows);
  }
  move();
  // A page's own rows are dealt out between those that stand apart, which follow it.
  auto due = held_.end();
  if (!page.empty() && has_more() && key().starts_with(page)) {
    due = rows.empty() ? held_.begin()
                       : std::ranges::lower_bound(held_, rows.front().key, {}, &KeyValue::key);
  }
  std::move(held_.begin(), due, std::back_inserter(rows));
  held_.erase(held_.begin(), due);
  std::ranges::sort(rows, {}, &KeyValue::key);
  return rows;
}

std::vector<KeyValue> Range::take_page(const std::string& page) {
  std::vector<KeyValue> rows;
  for (; has_more() && key().starts_with(page); move())
    pages::unpack(key(), iterator_->value().ToStringView(), rows);
  std::sort(rows.begin(), rows.end(), [this](const KeyValue& a, const KeyValue& b) {
    return forward_ ? a.key < b.key : b.key < a.key;
  });
  return rows;
}

std::string_view Range::key() const { return iterator_->key().ToStringView().substr(prefix_size_); }

void Range::move() { forward_ ? iterator_->Next() : iterator_->Prev(); }

}  // namespace muster::runtime
