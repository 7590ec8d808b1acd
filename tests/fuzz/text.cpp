// The small parsers: durations, times, sizes and other settings, ids, tokens, addresses, resources,
// filters and globs. Whatever one accepts reads back from its written form.

#include "runtime/model/text.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "runtime/model/cluster/address.hpp"
#include "runtime/model/filter/filter.hpp"
#include "runtime/model/glob.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/topic.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

template <class Parse, class Write>
void read_back(const char* what, std::string_view text, Parse parse, Write write) {
  auto value = parse(text);
  if (!value) return;
  auto again = parse(write(*value));
  require(again && *again == *value, std::string{what} + " reads back");
}

template <class Settings>
void read_back_settings(std::string_view text, auto describe) {
  for (const auto& setting : describe(Settings{})) {
    Settings settings;
    if (parse_setting(settings, setting.first, text)) continue;
    Settings again;
    for (const auto& [name, value] : describe(settings))
      require(!parse_setting(again, name, value), "a setting that is shown can be set");
    require(describe(again) == describe(settings), "a setting reads back");
  }
}

void check_printable(std::string_view text) {
  const std::string shown = printable(text, SIZE_MAX);
  require(std::ranges::none_of(shown, [](unsigned char byte) { return byte < ' ' || byte == 127; }),
          "printable text has no controls");
  require(printable(shown, SIZE_MAX) == shown, "printable text stays as it is");
  const std::string_view start = clip(shown, shown.size() / 2);
  require(start.size() <= shown.size() / 2 && printable(start, SIZE_MAX) == start,
          "text is clipped between characters");
}

void check_glob(const std::string& glob, const std::string& text) {
  const bool matches = matches_glob(glob, text);
  require(is_glob(glob) || matches == (glob == text), "a plain name matches only itself");
  std::string escaped;
  for (const char byte : text) escaped += {'\\', byte};
  require(matches_glob(escaped, text), "escaped text matches itself");

  // fnmatch stops at a NUL, and has classes, escapes in sets and its own view of what is unclosed.
  if ((glob + text).find('\0') != glob.npos || glob.ends_with('\\')) return;
  const bool has_set = glob.find('[') != glob.npos;
  if (has_set && (glob.find_first_of("\\:.=") != glob.npos || !glob.ends_with("z]"))) return;
  require(matches == (fnmatch(glob.c_str(), text.c_str(), 0) == 0), "globs agree with fnmatch");
}

}  // namespace

void fuzz_text(std::string_view input) {
  const auto written = [](const auto& value) { return to_string(value); };
  const auto addresses = [](std::string_view list) { return parse_addresses(list, 1); };
  const std::string_view text = take_until(input, "\n");
  read_back("a duration", text, parse_duration, format_duration);
  read_back("a time", text, parse_time, format_time);
  read_back("a number", text, parse_number, [](std::uint64_t n) { return std::to_string(n); });
  read_back("an id", text, parse_job_id, written);
  read_back("a token", text, parse_job_ref, written);
  read_back("a list of resources", text, parse_resources, written);
  read_back("a list of addresses", text, addresses, written);
  if (auto address = parse_advertised(text)) {
    auto listed = parse_addresses(text, address->port == 0 ? 1 : 2);
    require(listed && listed->front() ==
                          Address{address->host, std::max<std::uint16_t>(address->port, 1)},
            "an advertised address is one that can be dialled");
  }
  read_back_settings<QueueSettings>(text, describe);
  read_back_settings<TopicSettings>(text, describe_topic);
  if (auto filter = Filter::parse(text)) {
    if (auto opposite = Filter::parse("not (" + std::string{text} + ')'))
      require(filter->judge("k", input).takes.value_or(true) !=
                  opposite->judge("k", input).takes.value_or(false),
              "not turns a filter round");
  }
  check_printable(text);
  check_glob(std::string{text}, std::string{input});
}

}  // namespace muster::fuzz
