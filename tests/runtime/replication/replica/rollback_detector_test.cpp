#include "runtime/replication/replica/rollback_detector.hpp"

#include <gtest/gtest.h>

#include "runtime/storage/memory.hpp"

namespace muster::runtime::test {
namespace {

/// A replica in term 1, whose log ends at entry 1.
class OlderCopy : public testing::Test {
 protected:
  static MemoryLogStore& founded(MemoryLogStore& store) {
    store.write(founding_writes(1, 1));
    return store;
  }

  static Header applied_under(const Tenure& tenure) {
    Header header{.applied_index = tenure.first_index, .applied_term = tenure.term};
    header.tenures.edit().push_back(tenure);
    return header;
  }

  MemoryLogStore store;
  Log log{founded(store), 0, {}, false};
  RollbackDetector detector{1, 0, log, {}};
  const Mark forgotten{{.term = 5, .first_index = 2, .seed = 55}, 9};
};

TEST_F(OlderCopy, StepsAsideWhenAPeerHasSeenMoreOfIt) {
  EXPECT_THROW(detector.check_seen(forgotten, applied_under({1, 1, 11})), RolledBack);
  EXPECT_THROW(detector.marks().require_fit(0, log.head()), RolledBack);
}

TEST_F(OlderCopy, StaysOnceItsGroupHasGoneOnInAnyTerm) {
  for (const Term term : {2, 5, 6})
    EXPECT_NO_THROW(detector.check_seen(forgotten, applied_under({term, 1, 77}))) << term;
}

}  // namespace
}  // namespace muster::runtime::test
