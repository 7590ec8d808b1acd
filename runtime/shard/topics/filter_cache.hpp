#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>

#include "runtime/model/filter/filter.hpp"

namespace muster::runtime {

/// Saves reading a filter for each record. It is no part of the state.
class FilterCache {
 public:
  /// It holds until the next call. Null for text that `check_topic` refuses.
  const Filter* find(const std::string& text) {
    auto known = filters_.find(text);
    if (known == filters_.end()) {
      if (bytes_ > most_bytes) {
        filters_.clear();
        bytes_ = 0;
      }
      bytes_ += text.size();
      known = filters_.emplace(text, Filter::parse(text)).first;
    }
    return known->second ? &*known->second : nullptr;
  }

 private:
  static constexpr std::size_t most_bytes = 2 << 20;

  std::unordered_map<std::string, Result<Filter>> filters_;
  std::size_t bytes_ = 0;  // Of their texts.
};

}  // namespace muster::runtime
