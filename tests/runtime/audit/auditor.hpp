#pragma once

// Works out from a shard's rows every key that it should have, and compares.

#include <map>
#include <set>
#include <string>

#include "runtime/shard/state.hpp"
#include "tests/runtime/audit/audit.hpp"

namespace muster::runtime::test {

class Auditor {
 public:
  explicit Auditor(const Pairs& pairs) : pairs_(pairs) {}

  /// All the rows of a table, by their keys without its tag. It does not expect them.
  template <class Row>
  [[nodiscard]] std::map<std::string, Row> rows(char tag) const {
    std::map<std::string, Row> found;
    for (auto pair = pairs_.lower_bound({tag}); pair != pairs_.end() && pair->first[0] == tag;
         ++pair)
      found.emplace(pair->first.substr(1), decode_stored<Row>(pair->second));
    return found;
  }

  /// The rows of a table whose keys are numbers, and which nothing else accounts for.
  template <class Row>
  std::map<std::uint64_t, Row> roots(char tag) {
    std::map<std::uint64_t, Row> found;
    for (auto& [key, row] : rows<Row>(tag)) {
      expect(tag, key);
      found.emplace(key_number(key, 0), std::move(row));
    }
    return found;
  }

  /// Expects a row, and returns it.
  template <class Row, class Key>
  Row take(char tag, const Key& key) {
    const auto pair = pairs_.find(expect(tag, key));
    check(pair != pairs_.end(), std::string{"a row is missing from table "} + tag);
    if constexpr (std::is_same_v<Row, std::string>) {
      return pair->second;
    } else {
      return decode_stored<Row>(pair->second);
    }
  }

  /// Returns the whole key.
  template <class Key>
  std::string expect(char tag, const Key& key) {
    std::string whole{tag};
    if constexpr (std::is_same_v<Key, IndexKey>) {
      for (const std::uint64_t number : {key.group, key.order, key.item}) append_key(whole, number);
    } else {
      append_key(whole, key);
    }
    return *expected_.insert(whole).first;
  }

  void expect_timer(Timer timer, std::optional<ElapsedTime> time, std::uint64_t subject);
  void expect_payload(const Payload& payload);
  /// Of something that must release the blob in the end.
  void expect_owner(std::uint64_t blob);
  [[nodiscard]] const std::string& bytes_of(const std::string& key) const { return pairs_.at(key); }
  /// The keys of one group of an index.
  [[nodiscard]] std::vector<IndexKey> group(char tag, std::uint64_t number) const;

  static void check(bool holds, const std::string& rule);
  /// That the shard has exactly the keys that are expected.
  void compare();

  Header header;
  std::map<JobNumber, Job> jobs;
  std::map<QueueNumber, Queue> queues;

 private:
  const Pairs& pairs_;
  std::set<std::string> expected_;
  std::map<std::uint64_t, std::uint32_t> owners_;
};

void audit_scheduling(Auditor& auditor);
void audit_tasks(Auditor& auditor);
void audit_actors(Auditor& auditor);
void audit_cron(Auditor& auditor);
void audit_topics(Auditor& auditor);

}  // namespace muster::runtime::test
