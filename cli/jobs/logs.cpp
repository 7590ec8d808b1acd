// `muster logs`. Each request names the index to go on from, so it can be repeated on another
// server without a gap or a double.

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/jobs/chosen_job.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/streams.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

constexpr client::Patience following_patience{.silence = std::chrono::seconds{5},
                                              .outage = std::chrono::seconds{60}};

/// Escapes what could drive a terminal. A log is laid out with tabs, which cannot.
std::string printable_item(std::string_view item) {
  std::string text;
  for (std::size_t tab = item.find('\t'); tab != item.npos; tab = item.find('\t')) {
    text += printable_lines(item.substr(0, tab)) + '\t';
    item.remove_prefix(tab + 1);
  }
  return text + printable_lines(item);
}

std::string json_item(std::uint64_t index, const std::string& item) {
  return to_json([&](ReplyVisitor& out) {
    out.record();
    out.field("index", index);
    out.payload("item", item);
  });
}

/// `from` is the index that was asked for.
void print_items(const ClientOptions& options, const runtime::StreamItems& page,
                 std::uint64_t from) {
  std::uint64_t index = page.next - page.items.size();
  if (index > from) {
    complain(runtime::counted(index - from, "older line is", "older lines are") +
             " no longer kept");
  }
  const bool terminal = output_is_terminal();
  std::string lines;
  for (const std::string& item : page.items) {
    lines += options.json ? json_item(index++, item) : terminal ? printable_item(item) : item;
    if (options.json || !item.ends_with('\n')) lines += '\n';
  }
  print(lines);
}

}  // namespace

int run(const Logs& logs) {
  auto client = connect(logs.client, logs.follow ? following_patience : client::Patience{});
  const runtime::Millis wait = logs.follow ? client::Wait::slice : runtime::Millis{0};
  runtime::FollowStream follow{{resolve(client, logs.job).id, logs.stream}, wait};
  for (;;) {
    const runtime::StreamItems page = client.call(protocol::follow_stream, follow, {wait});
    print_items(logs.client, page, std::exchange(follow.read.from, page.next));
    if (page.ended || (page.items.empty() && !logs.follow)) return exit_success;
  }
}

}  // namespace muster::cli
