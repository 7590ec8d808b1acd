// `muster topic read`.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <random>
#include <thread>

#include "cli/commands.hpp"
#include "cli/jobs/job_words.hpp"
#include "cli/output/report.hpp"
#include "cli/output/terminal.hpp"
#include "client/client.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

constexpr std::uint64_t records_per_page = 1'000;
/// One connection can wait for only one partition, so several are asked in turn, this often.
constexpr std::chrono::milliseconds follow_pause{100};
constexpr std::chrono::seconds longest_follow_outage{60};

class TopicReader {
 public:
  explicit TopicReader(const TopicRead& read)
      : read_(read), client_(read.client), left_(read.count.value_or(UINT64_MAX)) {}

  void read_partitions() {
    std::vector<Cursor> cursors = locate();
    for (Cursor& cursor : cursors) {
      while (left_ > 0 && cursor.next < cursor.end && read_page(cursor, false)) continue;
    }
    while (read_.follow && left_ > 0) {
      // Until its first record, a topic may yet be given more partitions.
      const bool settled =
          std::ranges::any_of(cursors, [](const Cursor& cursor) { return cursor.next > 0; });
      if (!settled && !read_.partition) {
        for (std::size_t id = cursors.size(), count = ends().size(); id < count; ++id)
          cursors.push_back({id, {"0"}});
      }
      const bool waits = cursors.size() == 1 && (settled || read_.partition);
      bool found = false;
      for (Cursor& cursor : cursors) found |= left_ > 0 && read_page(cursor, waits);
      if (!found && !waits) std::this_thread::sleep_for(follow_pause);
    }
  }

  /// Commits what it has printed. Returns whether the group has missed nothing.
  bool read_as_member(const std::string& group) {
    ends();  // A poll would make a topic of a misspelt name.
    const Words member{read_.topic, group,
                       fmt::format("cli-{}-{:x}", ::getpid(), std::random_device{}())};
    const auto command = [&](const char* name, const Words& more) {
      Words words{name};
      append(words, member);
      append(words, more);
      return words;
    };
    bool complete = true;
    while (left_ > 0) {
      Words poll = command("TPOLL", {"LEASE", "10s", "REWIND"});
      append(poll, page_options(read_.follow));
      const Answer answer = ask(poll, "OUTOFRANGE");
      if (answer.is_error()) {
        complain(describe_refusal(answer));
        complete = false;
        continue;
      }
      if (answer.at(1).list().empty() && !read_.follow) break;
      const std::string generation = std::to_string(answer.at(0).number());
      for (const auto& [partition, next] : show(answer.at(1))) {
        ask(command("TCOMMIT", {generation, std::to_string(partition), std::to_string(next)}),
            "STALE");
      }
    }
    ask(command("TLEAVE", {}));
    return complete;
  }

 private:
  struct Cursor {
    std::size_t partition = 0;
    Words start;
    std::int64_t next = 0;
    std::int64_t end = 0;  ///< As it was when reading began.
  };

  std::vector<std::int64_t> ends() {
    const Answer topic = ask({"TSTAT", read_.topic});
    if (topic.is_null() && !read_.follow)
      throw Failure{"there is no topic '" + runtime::printable(read_.topic) + "'"};
    if (topic.is_null()) return {0};
    std::vector<std::int64_t> found;
    for (const Answer& partition : topic.field("offsets").list())
      found.push_back(partition.field("end").number());
    return found;
  }

  std::vector<Cursor> locate() {
    const std::vector<std::int64_t> end = ends();
    if (read_.partition >= end.size()) {
      throw Failure{fmt::format("topic '{}' has {}, numbered from 0",
                                runtime::printable(read_.topic),
                                runtime::counted(end.size(), "partition", "partitions"))};
    }
    std::vector<Cursor> cursors;
    for (std::size_t id = 0; id < end.size(); ++id) {
      if (read_.partition && *read_.partition != id) continue;
      const bool latest = read_.from == Words{"LATEST"};
      cursors.push_back({id, latest ? Words{std::to_string(end[id])} : read_.from,
                         latest ? end[id] : 0, end[id]});
    }
    return cursors;
  }

  /// Returns whether there were any records.
  bool read_page(Cursor& cursor, bool waits) {
    Words words{"TREAD", read_.topic, std::to_string(cursor.partition)};
    append(words, cursor.start);
    append(words, page_options(waits));
    const auto reached = show(ask(words));
    if (reached.empty()) return false;
    cursor.next = reached.begin()->second;
    cursor.start = {std::to_string(cursor.next)};
    return true;
  }

  [[nodiscard]] Words page_options(bool waits) const {
    Words words{"COUNT", std::to_string(std::min(left_, records_per_page))};
    if (waits) append(words, {"TIMEOUT", std::to_string(Connection::slice.count())});
    return words;
  }

  /// Prints records. Returns, by partition, the offset after its last.
  std::map<std::int64_t, std::int64_t> show(const Answer& records) {
    std::map<std::int64_t, std::int64_t> reached;
    const bool terminal = output_is_terminal();
    std::string lines;
    for (const Answer& record : records.list()) {
      const std::string& body = record.at(3).text();
      lines += read_.client.json ? json_topic_record(record)
               : terminal        ? printable_lines(body)
                                 : body;
      if (read_.client.json || !body.ends_with('\n')) lines += '\n';
      reached[record.at(0).number()] = record.at(1).number() + 1;
    }
    print(lines);
    left_ -= std::min<std::uint64_t>(left_, records.list().size());
    return reached;
  }

  /// Throws any refusal but the one that is `expected`. To follow is to bear with an outage.
  Answer ask(const Words& words, std::string_view expected = {}) {
    const auto deadline = std::chrono::steady_clock::now() + longest_follow_outage;
    for (;; std::this_thread::sleep_for(follow_pause)) {
      try {
        Answer answer = client_.ask(words);
        if (!answer.is_error() || answer.code() == expected) return answer;
        if (answer.code() != "UNAVAILABLE" && answer.code() != "UNKNOWN")
          throw Failure{describe_refusal(answer)};
        throw Disconnected{describe_refusal(answer)};
      } catch (const Disconnected&) {
        if (!read_.follow || std::chrono::steady_clock::now() > deadline) throw;
      }
    }
  }

  const TopicRead& read_;
  Client client_;
  std::uint64_t left_;
};

}  // namespace

int run(const TopicRead& read) {
  TopicReader reader{read};
  if (read.group) return reader.read_as_member(*read.group) ? exit_success : exit_failure;
  reader.read_partitions();
  return exit_success;
}

}  // namespace muster::cli
