// A job's id as a UUID.

#include "runtime/model/id.hpp"

#include <gmock/gmock.h>

#include "runtime/model/random.hpp"

namespace muster::runtime::test {
namespace {

TEST(Uuid, IsOfVersionFourAndReadsBackAsItsJobsAbbreviatedId) {
  Random random{1};
  for (int round = 0; round < 200; ++round) {
    const JobId id{static_cast<std::uint32_t>(random.next()), static_cast<ShardId>(round),
                   random.next() >> round % 64, random.next(), 1};
    const std::string uuid = to_uuid(id);
    ASSERT_THAT(uuid, testing::MatchesRegex(
                          "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
    ASSERT_EQ(*parse_job_id(uuid), abbreviated(id));
    ASSERT_EQ(*parse_job_id(to_string(abbreviated(id))), abbreviated(id));
  }
}

// Clients keep the UUIDs that they have been given.
TEST(Uuid, StaysTheSameAndMayBeInCapitals) {
  const JobId id{1, 2, 3, 0x123456789abcdef0, 5};
  EXPECT_EQ(to_uuid(id), "2ab93d42-8246-49e2-9abc-def01e3d42a9");
  EXPECT_EQ(*parse_job_id("2AB93D42-8246-49E2-9ABC-DEF01E3D42A9"), abbreviated(id));
}

TEST(Uuid, OfAnotherShapeIsRefused) {
  for (const char* text :
       {"00000000-0000-1000-8000-000000000000", "00000000-0000-4000-0000-000000000000",
        "00000000+0000-4000-8000-000000000000", "0000000g-0000-4000-8000-000000000000"})
    EXPECT_FALSE(parse_job_id(text)) << text;
}

}  // namespace
}  // namespace muster::runtime::test
