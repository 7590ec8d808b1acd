#pragma once

// What the command line can ask for. Each `run` returns the exit code, or throws as failure.hpp
// describes.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/arguments/address.hpp"
#include "cli/serve/config.hpp"
#include "runtime/model/cron/cron.hpp"
#include "runtime/model/job.hpp"

namespace muster::cli {

/// What every command but `serve` takes.
struct ClientOptions {
  std::vector<Address> servers{{"127.0.0.1", default_port}};
  bool json = false;
  bool literal = false;  ///< A name that looks like a glob is none.
};

struct Serve {
  Config config;
  std::function<Config()> read_again;
};

struct Certs {
  std::vector<std::string> nodes;  ///< Each one's hosts, between commas.
  std::string folder = "certs";
  std::optional<std::string> authority;  ///< Its folder, if that is another.
  runtime::Millis valid_for = std::chrono::days{365};
};

struct Add {
  ClientOptions client;
  std::string queue;
  std::optional<std::string> body;  ///< "-" stands for standard input.
  std::optional<std::string> file;  ///< Set if `body` is not.
  bool wait = false;
  runtime::JobOptions options;
};

struct Work {
  ClientOptions client;
  std::vector<std::string> queues;
  std::vector<std::string> command;
  std::uint32_t concurrency = 1;
  std::optional<std::uint32_t> scale_to;
  runtime::Resources offers;
  runtime::Millis lease = std::chrono::seconds{10};
  runtime::Millis grace = std::chrono::seconds{30};
  LogLevel log_level = LogLevel::info;
};

struct Outbox {
  ClientOptions client;
  std::string url;
  bool schema = false;
  std::string table = "muster_outbox";
  std::optional<std::string> baton;
  runtime::Millis lease = std::chrono::seconds{10};
  runtime::Millis poll{100};
  runtime::Millis remember = std::chrono::hours{24};
  LogLevel log_level = LogLevel::info;
};

struct Show {
  ClientOptions client;
  std::string id;
};

struct Queues {
  ClientOptions client;
};

/// Some of a queue's jobs: those that meet all that is set.
struct Selection {
  std::vector<runtime::Status> statuses;  ///< Empty means any that the command suits.
  std::optional<std::string> tenant;
  std::optional<std::string> key;
  std::optional<std::string> error;
  std::optional<runtime::WallTime> since;
  std::optional<runtime::WallTime> until;
};

inline std::vector<runtime::Status> unfinished_statuses() {
  using runtime::Status;
  return {Status::scheduled, Status::ready, Status::running, Status::waiting};
}

struct Jobs {
  ClientOptions client;
  std::string queue;
  Selection selection;
  std::uint32_t limit = 100;
};

/// The jobs to act on.
struct Targets {
  std::vector<std::string> ids;
  std::optional<std::string> queue;  ///< Set if there are no `ids`. The rest goes with it.
  Selection selection;
  std::optional<std::uint32_t> count;
};

struct Retry {
  ClientOptions client;
  Targets targets;
  std::optional<std::string> from;  ///< A step of the one job.
};

struct Cancel {
  ClientOptions client;
  Targets targets;
};

struct Signal {
  ClientOptions client;
  std::string id;
  std::string name;
  std::string payload;
};

struct Pause {
  ClientOptions client;
  std::string queue;
  bool input = false;
  bool output = false;  ///< Implied if `input` is not set.
};

struct Resume {
  ClientOptions client;
  std::string queue;
};

struct Configure {
  ClientOptions client;
  std::string queue;
  std::vector<std::string> settings;  ///< Each NAME=VALUE.
};

struct CronSet {
  ClientOptions client;
  runtime::Schedule schedule;
};

struct CronDelete {
  ClientOptions client;
  std::string name;
};

struct CronList {
  ClientOptions client;
};

struct CronNext {
  ClientOptions client;
  std::string expression;
  std::string zone = "UTC";
  std::optional<runtime::WallTime> after;
  std::uint32_t count = 5;
};

// From here to `Undo`, they are for use inside a job, and `name` is that of a step.

struct Step {
  ClientOptions client;
  std::string name;
  std::vector<std::string> command;
  runtime::JobOptions retries;  ///< Only its attempts and backoff.
};

struct Sleep {
  ClientOptions client;
  std::string name;
  runtime::Millis duration{0};
};

struct Await {
  ClientOptions client;
  std::string name;
  std::optional<std::string> signal;
  std::optional<runtime::Millis> within;
  std::optional<std::string> otherwise;
};

struct Checkpoint {
  ClientOptions client;
  std::string name;
  std::optional<std::string> value;  ///< Unset, it is read.
  std::optional<std::string> progress;
  std::string otherwise;
};

struct Progress {
  ClientOptions client;
  std::string text;
};

struct Spawn {
  ClientOptions client;
  std::string name;
  runtime::NewJob job;
  bool fail_fast = false;
};

struct Join {
  ClientOptions client;
  std::string name;
  bool any = false;
};

struct Undo {
  ClientOptions client;
  std::string name;
  runtime::NewJob job;
};

struct Replay {
  ClientOptions client;
  std::string queue;
  Selection selection;
  std::optional<std::string> to;
  std::string dedup;
  bool dry_run = false;
};

struct Export {
  ClientOptions client;
  std::vector<std::string> queues;  ///< Each may be a glob. Empty means all.
  Selection selection;
};

struct Import {
  ClientOptions client;
  std::string file;
  std::optional<std::string> to;
  std::string name = "import";
};

struct Top {
  ClientOptions client;
  runtime::Millis interval = std::chrono::seconds{1};
  bool once = false;
};

struct TopicAdd {
  ClientOptions client;
  std::string topic;
  std::optional<std::string> body;  ///< "-" stands for standard input.
  std::optional<std::string> file;  ///< Set if `body` is not.
  std::string key;
  std::optional<std::string> key_field;
  std::string dedup;
};

struct TopicRead {
  ClientOptions client;
  std::string topic;
  std::optional<std::uint32_t> partition;
  std::vector<std::string> from{"EARLIEST"};  ///< As TREAD takes it.
  std::optional<std::string> group;
  std::optional<std::uint64_t> count;
  bool follow = false;
};

struct TopicList {
  ClientOptions client;
};

struct TopicGroups {
  ClientOptions client;
  std::string topic;
};

struct TopicSeek {
  ClientOptions client;
  std::string topic;
  std::string group;
  std::vector<std::string> to;             ///< As TREAD takes it.
  std::optional<std::uint32_t> partition;  ///< Set if that is an offset.
};

struct TopicSubscribe {
  ClientOptions client;
  std::string topic;
  std::string queue;
  std::optional<std::string> from;
  bool ends = false;
};

struct TopicConfig {
  ClientOptions client;
  std::string topic;
  std::vector<std::string> settings;  ///< Each NAME=VALUE.
};

struct Tree {
  ClientOptions client;
};

struct Bench {
  ClientOptions client;
  std::uint32_t producers = 16;
  std::uint32_t consumers = 16;
  std::uint32_t batch = 1;
  std::uint32_t queues = 1;
  std::uint32_t bytes = 128;
  std::uint32_t seconds = 5;
};

struct Restart {
  ClientOptions client;
  std::string path;
};

struct ClusterStatus {
  ClientOptions client;
};

struct ClusterRemove {
  ClientOptions client;
  std::string node;  ///< Its id, or the start of it.
  runtime::Millis timeout = std::chrono::minutes{5};
};

struct ClusterRecover {
  std::vector<std::string> survivors;
  std::string data;
  bool accept_empty_shards = false;
  bool accept_stale_shards = false;
};

struct Backup {
  ClientOptions client;
  std::string folder;
};

struct Restore {
  std::string backup;
  std::string data;
};

struct Verify {
  std::string folder;
};

using Invocation =
    std::variant<Serve, Certs, Add, Work, Show, Queues, Jobs, Retry, Cancel, Signal, Pause, Resume,
                 Configure, CronSet, CronDelete, CronList, CronNext, Step, Sleep, Await, Checkpoint,
                 Progress, Spawn, Join, Undo, Tree, Bench, Restart, ClusterStatus, ClusterRemove,
                 ClusterRecover, Backup, Restore, Verify, Replay, TopicAdd, TopicRead, TopicList,
                 TopicGroups, TopicSeek, TopicSubscribe, TopicConfig, Outbox, Export, Import, Top>;

/// Returns nothing if the arguments only asked for a text such as the help, which it has printed.
/// Throws `UsageError`.
std::optional<Invocation> parse_arguments(std::vector<std::string> arguments);

int run(const Serve& serve);
int run(const Certs& certs);
int run(const Add& add);
int run(const Work& work);
int run(const Outbox& options);
int run(const Show& show);
int run(const Queues& queues);
int run(const Jobs& jobs);
int run(const Retry& retry);
int run(const Cancel& cancel);
int run(const Signal& signal);
int run(const Pause& pause);
int run(const Resume& resume);
int run(const Configure& configure);
int run(const CronSet& set);
int run(const CronDelete& removal);
int run(const CronList& list);
int run(const CronNext& next);
int run(const Step& step);
int run(const Sleep& sleep);
int run(const Await& await);
int run(const Checkpoint& checkpoint);
int run(const Progress& progress);
int run(const Spawn& spawn);
int run(const Join& join);
int run(const Undo& undo);
int run(const Replay& replay);
int run(const Export& request);
int run(const Import& request);
int run(const Top& top);
int run(const TopicAdd& add);
int run(const TopicRead& read);
int run(const TopicList& list);
int run(const TopicGroups& groups);
int run(const TopicSeek& seek);
int run(const TopicSubscribe& subscribe);
int run(const TopicConfig& config);
int run(const Tree& tree);
int run(const Bench& bench);
int run(const Restart& restart);
int run(const ClusterStatus& status);
int run(const ClusterRemove& remove);
int run(const ClusterRecover& recover);
int run(const Backup& backup);
int run(const Restore& restore);
int run(const Verify& verify);

}  // namespace muster::cli
