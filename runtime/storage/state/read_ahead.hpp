#pragma once

#include <bitset>
#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "runtime/storage/state/changes.hpp"
#include "runtime/storage/state/pages.hpp"

namespace muster::runtime {

/// Reads the pages of a table whose keys are numbers. A backlog is taken in the order of those
/// numbers, so once pages are asked for in that order, another thread reads the ones that follow.
class ReadAhead {
 public:
  explicit ReadAhead(char tag) : tag_(tag) {}

  /// The page with that key; empty if it is not stored.
  std::string page(const std::string& key, const pages::Read& read, const Commits& unwritten);
  /// Call it before each commit starts.
  void outdate(const Changes& commit);
  void forget();

 private:
  static constexpr std::size_t stretch_pages = 32;

  struct Stretch {
    std::uint64_t first = 0;
    std::bitset<stretch_pages> usable;
    std::size_t used = 0;
    std::future<std::vector<std::string>> reading;
    std::vector<std::string> pages;

    [[nodiscard]] bool spans(std::uint64_t page) const;
  };

  [[nodiscard]] std::string key_of(std::uint64_t page) const;
  Stretch start(std::uint64_t first, const pages::Read& read, const Commits& unwritten) const;
  void outdate(Stretch& stretch, const Changes& commit) const;

  char tag_;
  std::uint64_t last_page_ = 0;
  std::size_t misses_in_order_ = 0;
  Stretch present_;
  Stretch next_;
};

}  // namespace muster::runtime
