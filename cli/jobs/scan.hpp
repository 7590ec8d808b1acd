#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "cli/jobs/job_words.hpp"
#include "client/client.hpp"

namespace muster::cli {

inline constexpr std::size_t scan_page_size = 1'000;

/// Follows QSCAN or JSCAN, and hands each page's items to `take` until that returns false.
template <class Take>
void scan_pages(Client& client, const char* command, const Words& filters, Take take,
                std::size_t page_size = scan_page_size) {
  for (std::string cursor = "0";;) {
    Words words{command, cursor, "COUNT", std::to_string(page_size)};
    append(words, filters);
    const Answer page = client.read(words);
    cursor = page.at(0).text();
    if (!take(page.at(1).list()) || cursor == "0") return;
  }
}

/// Follows a scan until it ends or has found `enough` items. The field `key` tells them apart,
/// since a scan may repeat one.
inline std::vector<Answer> scan(Client& client, const char* command, const Words& filters,
                                const char* key, std::size_t enough) {
  std::vector<Answer> found;
  std::set<std::string> seen;
  const auto take = [&](const std::vector<Answer>& items) {
    for (const Answer& item : items) {
      if (seen.insert(item.field(key).text()).second) found.push_back(item);
    }
    return found.size() < enough;
  };
  scan_pages(client, command, filters, take, std::min(enough, scan_page_size));
  return found;
}

/// As QSTAT describes them.
inline std::vector<Answer> scan_queues(Client& client) {
  return scan(client, "QSCAN", {"REPLY", "all"}, "name", SIZE_MAX);
}

/// From a reply to QSTAT, which may be null.
inline std::uint64_t count_jobs(const Answer& queue, const std::vector<runtime::Status>& statuses) {
  if (queue.is_null()) return 0;
  std::uint64_t jobs = 0;
  for (const runtime::Status status : std::set(statuses.begin(), statuses.end()))
    jobs += queue.field(name(status)).number();
  return jobs;
}

}  // namespace muster::cli
