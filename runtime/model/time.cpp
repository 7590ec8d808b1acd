#include "runtime/model/time.hpp"

#include <cctz/time_zone.h>

#include <array>

#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

struct Unit {
  std::string_view suffix;
  std::uint64_t millis;
};
constexpr std::array<Unit, 5> units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}}};

}  // namespace

std::optional<Millis> parse_duration(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_number(text.substr(0, digits));
  const std::string_view suffix = digits == text.size() ? "s" : text.substr(digits);
  for (const Unit& unit : units) {
    if (number && equal_ignoring_case(suffix, unit.suffix) &&
        *number <= max_duration.count() / unit.millis) {
      return Millis{*number * unit.millis};
    }
  }
  return std::nullopt;
}

std::string format_duration(Millis duration) {
  for (const Unit& unit : units) {
    const Millis size{unit.millis};
    if (duration.count() != 0 && (duration % size).count() == 0) {
      return std::to_string(duration / size).append(unit.suffix);
    }
  }
  return "0s";
}

std::string format_roughly(Millis duration) {
  using namespace std::chrono;
  if (duration >= days{2}) return format_duration(round<days>(duration));
  if (duration >= hours{2}) return format_duration(round<hours>(duration));
  if (duration >= minutes{2}) return format_duration(round<minutes>(duration));
  return format_duration(round<seconds>(duration));
}

std::optional<WallTime> parse_time(std::string_view text) {
  // cctz alone would also take leading blanks, and years of any length.
  if (text.size() < 20 || text.size() > 40 || text[4] != '-' || text.back() == ' ')
    return std::nullopt;
  std::string normal{text};
  if (normal[10] == 't' || normal[10] == ' ') normal[10] = 'T';
  WallTime time;
  const bool read = cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", normal, cctz::utc_time_zone(), &time);
  return read && time >= WallTime{} && time <= last_time ? std::optional{time} : std::nullopt;
}

std::string format_time(WallTime time) {
  return cctz::format("%Y-%m-%dT%H:%M:%E*SZ", time, cctz::utc_time_zone());
}

}  // namespace muster::runtime
