#include "runtime/storage/checksum.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>

#include "runtime/model/random.hpp"

namespace muster::runtime::checksum_test {

TEST(Checksum, IsCrc32cHoweverTheBytesAreCut) {
  EXPECT_EQ(checksum_of(""), 0);
  EXPECT_EQ(checksum_of("123456789"), 0xe3069283);
  Checksum parts;
  for (const char* part : {"1234", "", "56789"}) parts.add(part);
  EXPECT_EQ(parts.finish(), 0xe3069283);
}

TEST(Checksum, TakesThePlaceOfRocksDbsAndAgreesWithIt) {
  using Extend = std::uint32_t (*)(std::uint32_t, const char*, std::size_t);
  constexpr const char* name = "_ZN7rocksdb6crc32c6ExtendEjPKcm";
  const auto in_use = reinterpret_cast<Extend>(dlsym(RTLD_DEFAULT, name));
  const auto own = reinterpret_cast<Extend>(dlsym(RTLD_NEXT, name));
  ASSERT_NE(own, nullptr);
  ASSERT_NE(in_use, own);

  Random random{1};
  std::string bytes(70'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random.next());
  for (std::size_t size = 0; size < 65'000; size += 1 + size / 100) {
    const auto crc = static_cast<std::uint32_t>(random.next());
    const char* const start = bytes.data() + random.next() % 64;
    ASSERT_EQ(in_use(crc, start, size), own(crc, start, size)) << size;
  }
}

}  // namespace muster::runtime::checksum_test
