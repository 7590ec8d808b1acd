#include "runtime/shard/tasks/streams.hpp"

#include <algorithm>
#include <map>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"
#include "runtime/shard/jobs/leases.hpp"
#include "runtime/shard/tasks/step_rows.hpp"

namespace muster::runtime {
namespace {

/// Past so many writes since the last step, a retry's are taken for the same without comparing.
constexpr std::size_t compared_writes = 1'000;
constexpr std::size_t stream_page_bytes = 4 << 20;

std::size_t stored_size(std::string_view item) {
  return item.size() + limits::stream_item_overhead;
}

/// Moves the mark past a write, unless the write has been made before. Since the last step a retry
/// may write other things than the attempt before it did, such as its own error, and those count.
bool is_new(WriteMark& mark, const Exchange::Write& write) {
  if (!write.position) return true;
  const auto [after, index] = *write.position;
  if (after < mark.after) return false;
  if (after > mark.after) mark = {.fence = mark.fence, .after = after};
  if (index < mark.settled) return false;
  const std::size_t place = index - mark.settled;
  const std::uint64_t digest = stable_hash(write.stream) * 31 + stable_hash(write.item);
  if (index < mark.writes && (place >= mark.digests.size() || mark.digests[place] == digest))
    return false;
  mark.writes = std::uint64_t{index} + 1;
  if (place < compared_writes) {
    mark.digests.resize(place);
    mark.digests.push_back(digest);
  }
  return true;
}

std::optional<Error> check_stream_room(const Task& task,
                                       const std::vector<Exchange::Write>& writes) {
  std::map<std::string_view, std::size_t> sizes;
  for (const Stream& stream : *task.streams) sizes[stream.name] = stream.bytes;
  for (const Exchange::Write& write : writes) {
    const std::size_t bytes = sizes[write.stream] += stored_size(write.item);
    if (bytes > limits::stream_bytes && write.stream != log_stream) {
      return Error{ErrorCode::too_big, "stream '" + printable(write.stream) + "' may have " +
                                           std::to_string(limits::stream_bytes) + " bytes"};
    }
  }
  if (sizes.size() - sizes.count(log_stream) <= limits::streams) return std::nullopt;
  return Error{ErrorCode::too_big,
               "a job may have " + std::to_string(limits::streams) + " streams beside its log"};
}

void drop_oldest(State& state, const Task& task, Stream& stream, std::size_t place) {
  const std::string key = item_key(task.id.number, place, stream.first++);
  const std::size_t bytes = stored_size(state.stream_items.copy_of(key));
  charge(state, bytes);
  stream.bytes -= bytes;
  state.stream_items.erase(key);
}

void append_item(State& state, Task& task, Exchange::Write&& write) {
  std::vector<Stream>& streams = task.streams.edit();
  const auto place = static_cast<std::size_t>(
      std::ranges::find(streams, write.stream, &Stream::name) - streams.begin());
  if (place == streams.size()) streams.push_back({write.stream});
  Stream& stream = streams[place];
  const bool is_log = write.stream == log_stream;
  if (is_log) write.item = std::string{clip(write.item, limits::log_item_bytes)};
  stream.bytes += stored_size(write.item);
  state.stream_items.insert(item_key(task.id.number, place, stream.next++), std::move(write.item));
  while (is_log && stream.bytes > limits::log_bytes) drop_oldest(state, task, stream, place);
}

}  // namespace

std::string item_key(JobNumber task, std::size_t stream, std::uint64_t index) {
  std::string key = key_in_task(task) += static_cast<char>(stream);
  append_key(key, index);
  return key;
}

std::optional<Error> write_items(Turn& turn, Job& job, std::vector<Exchange::Write> writes) {
  if (writes.empty()) return std::nullopt;
  static const Task no_task;
  const Task* known = turn.state.find_task(job);
  const Task& before = known != nullptr ? *known : no_task;
  // A job without steps has nothing to replay, so each of its attempts writes afresh.
  const bool afresh = before.steps == 0 && before.written->fence != job.lease.fence;
  WriteMark mark = afresh ? WriteMark{} : *before.written;
  mark.fence = job.lease.fence;
  std::vector<Exchange::Write> fresh;
  for (Exchange::Write& write : writes) {
    if (!is_new(mark, write)) continue;
    // A full disk must leave jobs able to finish, and a handler does not expect its log to fail.
    if (turn.low_on_space && write.stream != log_stream) return no_space_error();
    if (!turn.low_on_space) fresh.push_back(std::move(write));
  }
  if (auto refusal = check_stream_room(before, fresh)) return refusal;

  Task& task = open_task(turn, job);
  task.written = std::move(mark);
  for (Exchange::Write& write : fresh) append_item(turn.state, task, std::move(write));
  if (!fresh.empty()) turn.effects.emplace_back(StreamGrew{job.id});
  return std::nullopt;
}

Reply apply(Turn& turn, WriteStream&& write) {
  auto job = find_held(turn, write.job);
  if (!job) return job.error();
  std::vector<Exchange::Write> writes;
  writes.reserve(write.items.size());
  for (std::string& item : write.items) writes.push_back({write.stream, std::move(item)});
  if (auto refusal = write_items(turn, **job, std::move(writes))) return *refusal;
  return Done{};
}

void settle_writes(Task& task) {
  if (!task.written) return;
  WriteMark& mark = task.written.edit();
  mark.settled = mark.writes;
  mark.digests.clear();
}

Reply read_stream(State& state, const ReadStream& read) {
  const Job* job = state.find_job(read.id);
  if (job == nullptr) return Error{ErrorCode::no_job, "no such job"};
  StreamItems page{.next = read.from, .ended = is_finished(job->status)};
  const Task* task = state.find_task(*job);
  if (task == nullptr) return page;
  const std::vector<Stream>& streams = *task->streams;
  const auto stream = std::ranges::find(streams, read.stream, &Stream::name);
  if (stream == streams.end()) return page;
  const auto place = static_cast<std::size_t>(stream - streams.begin());
  const std::size_t count = std::min<std::size_t>(read.count, limits::exchange_items);
  page.next = std::max(page.next, stream->first);
  for (std::size_t bytes = 0;
       page.next < stream->next && page.items.size() < count && bytes < stream_page_bytes;) {
    const std::string key = item_key(read.id.number, place, page.next++);
    bytes += page.items.emplace_back(state.stream_items.copy_of(key)).size();
  }
  page.ended &= page.next >= stream->next;
  return page;
}

void forget_stream_item(State& state, Task& task) {
  std::vector<Stream>& streams = task.streams.edit();
  Stream& last = streams.back();
  if (last.first == last.next) return streams.pop_back();
  state.stream_items.erase(item_key(task.id.number, streams.size() - 1, --last.next));
}

}  // namespace muster::runtime
