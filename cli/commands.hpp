#pragma once

// The subcommands. arguments/ fills in one of these structs, and its `run` returns the exit code,
// or throws as failure.hpp describes.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "cli/arguments/values.hpp"
#include "cli/serve/config.hpp"
#include "protocol/operations/selection.hpp"
#include "runtime/model/cron/cron.hpp"
#include "runtime/model/job.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/topic.hpp"

namespace muster::cli {

/// What every command but `serve` takes.
struct ClientOptions {
  std::vector<Address> servers{{"127.0.0.1", runtime::default_client_port}};
  bool json = false;
  bool literal = false;  ///< A name that looks like a glob is meant as it stands.
};

// Each of these has a folder of its own: serve/, worker/, outbox/, load/, top/ and apply/.

struct Serve {
  Config config;
  std::function<Config()> read_again;
  bool for_tests = false;
};
int run(const Serve& serve);
int serve_for_tests(const Config& config);

struct Work {
  ClientOptions client;
  std::vector<std::string> queues;
  std::vector<std::string> command;
  std::uint32_t concurrency = 1;
  std::optional<std::uint32_t> scale_to;
  runtime::Resources offers;
  runtime::Millis lease = std::chrono::seconds{10};
  runtime::Millis grace = std::chrono::seconds{30};
  std::uint32_t max_warm = 0;
  runtime::Millis max_warm_idle = std::chrono::minutes{1};
  bool keep = false;
  // These need `keep`.
  std::optional<std::uint64_t> max_jobs;
  std::optional<std::uint64_t> max_memory;
  std::optional<runtime::Millis> stop_timeout;
  LogLevel log_level = LogLevel::info;
};
int run(const Work& work);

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
int run(const Outbox& options);

struct Bench {
  ClientOptions client;
  std::uint32_t producers = 16;
  std::uint32_t consumers = 16;
  std::uint32_t batch = 1;
  std::uint32_t queues = 1;
  std::uint32_t bytes = 128;
  std::uint32_t seconds = 5;
};
int run(const Bench& bench);

struct Top {
  ClientOptions client;
  runtime::Millis interval = std::chrono::seconds{1};
  bool once = false;
};
int run(const Top& top);

struct Apply {
  ClientOptions client;
  std::string file;
  bool dry_run = false;
  bool check = false;  ///< A dry run whose exit code says whether anything differs.
};
int run(const Apply& request);

// In jobs/

struct Add {
  ClientOptions client;
  std::string queue;
  std::optional<std::string> body;  ///< "-" stands for standard input.
  std::optional<std::string> file;  ///< Set if `body` is not.
  bool wait = false;
  std::optional<runtime::Millis> timeout;  ///< Of the wait.
  runtime::JobOptions options;
};
int run(const Add& add);

/// One job: by its id, or else by the name that it has in a queue.
struct ChosenJob {
  std::optional<GivenJob> by_id;
  std::string in_queue;
  std::string name;
};

struct Show {
  ClientOptions client;
  ChosenJob job;
  std::optional<std::string> step;
};
int run(const Show& show);

struct Find {
  ClientOptions client;
  ChosenJob job;
};
int run(const Find& find);

struct Logs {
  ClientOptions client;
  ChosenJob job;
  std::string stream = "log";
  bool follow = false;
};
int run(const Logs& logs);

struct Jobs {
  ClientOptions client;
  std::optional<std::string> queue;  ///< Unset means all.
  protocol::JobSelection selection;
  std::uint32_t limit = 100;
};
int run(const Jobs& jobs);

/// The jobs to act on.
struct Targets {
  std::vector<GivenJob> jobs;
  std::optional<std::string> queue;  ///< Without `jobs`, this or the next is set.
  bool all_queues = false;
  std::optional<std::string> name;  ///< Of the one job of `queue` that is meant.
  protocol::JobSelection selection;
  std::optional<std::uint32_t> count;
};

struct Retry {
  ClientOptions client;
  Targets targets;
  std::optional<std::string> from;  ///< A step of the one job.
  std::optional<std::string> body;  ///< In place of its own. "-" stands for standard input.
  std::optional<std::string> body_file;
};
int run(const Retry& retry);

struct Cancel {
  ClientOptions client;
  Targets targets;
};
int run(const Cancel& cancel);

struct Signal {
  ClientOptions client;
  ChosenJob job;
  std::string name;
  std::string payload;
  std::string dedup;
};
int run(const Signal& signal);

struct Replay {
  ClientOptions client;
  std::string queue;
  protocol::JobSelection selection;
  std::optional<std::string> to;
  std::string dedup;
  bool dry_run = false;
};
int run(const Replay& replay);

struct Export {
  ClientOptions client;
  std::vector<std::string> queues;  ///< Each may be a glob. Empty means all.
  protocol::JobSelection selection;
};
int run(const Export& request);

struct Import {
  ClientOptions client;
  std::string file;
  std::optional<std::string> to;
  std::string name = "import";
  bool force = false;  ///< Even if actors changed while they were exported.
};
int run(const Import& request);

struct CronSet {
  ClientOptions client;
  runtime::Schedule schedule;
};
int run(const CronSet& set);

struct CronDelete {
  ClientOptions client;
  std::string name;
};
int run(const CronDelete& removal);

struct CronRun {
  ClientOptions client;
  std::string name;
};
int run(const CronRun& request);

struct CronPause {
  ClientOptions client;
  std::string name;
  bool resumes = false;
};
int run(const CronPause& pause);

struct CronShow {
  ClientOptions client;
  std::string name;
};
int run(const CronShow& show);

struct CronList {
  ClientOptions client;
};
int run(const CronList& list);

struct CronNext {
  ClientOptions client;
  std::string expression;
  std::string zone = "UTC";
  std::optional<runtime::WallTime> after;
  std::uint32_t count = 5;
};
int run(const CronNext& next);

// In actors/. To tell or to ask an actor is an `Add`.

struct ActorShow {
  ClientOptions client;
  std::string queue;
  std::string key;
  bool only_state = false;
};
int run(const ActorShow& show);

struct ActorList {
  ClientOptions client;
  std::string queue;
  std::string prefix;
  std::string after;
  std::uint32_t limit = 100;
};
int run(const ActorList& list);

struct ActorSet {
  ClientOptions client;
  std::string queue;
  std::string key;
  std::string state;  ///< "-" stands for standard input.
};
int run(const ActorSet& set);

struct ActorDelete {
  ClientOptions client;
  std::string queue;
  std::string key;
};
int run(const ActorDelete& removal);

// In queues/

struct Queues {
  ClientOptions client;
};
int run(const Queues& queues);

struct QueueShow {
  ClientOptions client;
  std::string queue;
};
int run(const QueueShow& show);

struct Pause {
  ClientOptions client;
  std::string queue;
  bool input = false;
  bool output = false;  ///< Implied if `input` is not set.
};
int run(const Pause& pause);

struct Resume {
  ClientOptions client;
  std::string queue;
};
int run(const Resume& resume);

struct Configure {
  ClientOptions client;
  std::string queue;
  std::vector<std::string> settings;  ///< Each NAME=VALUE.
};
int run(const Configure& configure);

struct TopicConfig {
  ClientOptions client;
  std::string topic;
  std::vector<std::string> settings;  ///< Each NAME=VALUE.
};
int run(const TopicConfig& config);

struct QueueLimit {
  ClientOptions client;
  std::string queue;
  std::string tenant;
  runtime::TenantLimits limits;
};
int run(const QueueLimit& limit);

struct QueueLimits {
  ClientOptions client;
  std::string queue;
};
int run(const QueueLimits& list);

struct QueueDelete {
  ClientOptions client;
  std::string queue;
  bool confirmed = false;
};
int run(const QueueDelete& removal);

struct TopicDelete {
  ClientOptions client;
  std::string topic;
  bool confirmed = false;
};
int run(const TopicDelete& removal);

// In tasks/, for use inside a job. Each `name` is that of a step.

struct Step {
  ClientOptions client;
  std::string name;
  std::vector<std::string> command;
  runtime::JobOptions retries;  ///< Only its attempts and backoff.
};
int run(const Step& step);

struct Sleep {
  ClientOptions client;
  std::string name;
  runtime::Millis duration{0};
};
int run(const Sleep& sleep);

struct Await {
  ClientOptions client;
  std::string name;
  std::optional<std::string> signal;
  std::optional<runtime::Millis> within;
  std::optional<std::string> otherwise;
};
int run(const Await& await);

struct First {
  ClientOptions client;
  std::string name;
  std::vector<std::string> signals;
  bool child = false;
  std::optional<runtime::Millis> within;
};
int run(const First& first);

struct Checkpoint {
  ClientOptions client;
  std::string name;
  std::optional<std::string> value;  ///< Unset, it is read.
  std::optional<std::string> progress;
  std::string otherwise;
};
int run(const Checkpoint& checkpoint);

struct Progress {
  ClientOptions client;
  std::string text;
};
int run(const Progress& progress);

struct Write {
  ClientOptions client;
  std::string stream;
  std::optional<std::string> item;  ///< Unset, each line of standard input is one.
};
int run(const Write& write);

struct Spawn {
  ClientOptions client;
  std::string name;
  runtime::NewJob job;
  bool fail_fast = false;
  bool undoable = false;
};
int run(const Spawn& spawn);

struct Map {
  ClientOptions client;
  std::string name;
  runtime::NewJob job;  ///< Without a body.
  std::optional<std::uint32_t> parallel;
  bool fail_fast = false;
  bool undoable = false;
};
int run(const Map& map);

struct Join {
  ClientOptions client;
  std::string name;
  bool any = false;
};
int run(const Join& join);

struct Undo {
  ClientOptions client;
  std::string name;
  runtime::NewJob job;
};
int run(const Undo& undo);

// In topics/

struct TopicAdd {
  ClientOptions client;
  std::string topic;
  std::optional<std::string> body;  ///< "-" stands for standard input.
  std::optional<std::string> file;  ///< Set if `body` is not.
  std::string key;
  std::optional<std::string> key_field;
  std::string dedup;
};
int run(const TopicAdd& add);

struct TopicRead {
  ClientOptions client;
  std::string topic;
  std::optional<runtime::PartitionId> partition;
  runtime::Start from{.at = runtime::Start::At::earliest};
  std::optional<std::string> group;
  std::optional<std::uint64_t> count;
  bool follow = false;
};
int run(const TopicRead& read);

struct TopicList {
  ClientOptions client;
};
int run(const TopicList& list);

struct TopicGroups {
  ClientOptions client;
  std::string topic;
};
int run(const TopicGroups& groups);

struct TopicSeek {
  ClientOptions client;
  std::string topic;
  std::string group;
  runtime::Start to;
  std::optional<runtime::PartitionId> partition;  ///< Set if that is an offset.
};
int run(const TopicSeek& seek);

struct TopicSubscribe {
  ClientOptions client;
  std::string topic;
  std::string queue;
  bool from_earliest = false;
  std::optional<std::string> filter;
  bool ends = false;
};
int run(const TopicSubscribe& subscribe);

// In cluster/

struct ClusterStatus {
  ClientOptions client;
};
int run(const ClusterStatus& status);

struct ClusterRemove {
  ClientOptions client;
  std::string node;  ///< Its id, or the start of it.
  runtime::Millis timeout = std::chrono::minutes{5};
};
int run(const ClusterRemove& remove);

struct ClusterRecover {
  std::vector<std::string> survivors;
  std::string data;
  bool accept_empty_shards = false;
  bool accept_stale_shards = false;
};
int run(const ClusterRecover& recover);

struct Workers {
  ClientOptions client;
  std::optional<std::string> name;
};
int run(const Workers& workers);

struct Drain {
  ClientOptions client;
  std::string name;
  bool wait = false;
  std::optional<runtime::Millis> timeout;  ///< Of the wait.
};
int run(const Drain& drain);

struct Tree {
  ClientOptions client;
};
int run(const Tree& tree);

struct Restart {
  ClientOptions client;
  std::string path;
};
int run(const Restart& restart);

struct Certs {
  std::vector<std::string> nodes;  ///< Each one's hosts, between commas.
  std::string folder = "certs";
  std::optional<std::string> authority;  ///< Its folder, if that is another.
  runtime::Millis valid_for = std::chrono::days{365};
};
int run(const Certs& certs);

struct Backup {
  ClientOptions client;
  std::string folder;
};
int run(const Backup& backup);

struct Restore {
  std::string backup;
  std::string data;
};
int run(const Restore& restore);

struct Verify {
  std::string folder;
};
int run(const Verify& verify);

using Invocation =
    std::variant<Serve, Work, Outbox, Bench, Top, Add, Show, Find, Logs, Jobs, Retry, Cancel,
                 Signal, Replay, Export, Import, CronSet, CronDelete, CronList, CronNext, ActorShow,
                 ActorList, ActorSet, ActorDelete, Queues, Pause, Resume, Configure, TopicConfig,
                 Step, Sleep, Await, First, Checkpoint, Progress, Write, Spawn, Map, Join, Undo,
                 TopicAdd, TopicRead, TopicList, TopicGroups, TopicSeek, TopicSubscribe,
                 ClusterStatus, ClusterRemove, ClusterRecover, Tree, Restart, Certs, Backup,
                 Restore, Verify, Apply, CronRun, CronPause, CronShow, QueueShow, QueueLimit,
                 QueueLimits, QueueDelete, TopicDelete, Workers, Drain>;

/// Returns nothing if the arguments only asked for a text such as the help, which it has printed.
/// Throws `UsageError`.
std::optional<Invocation> parse_arguments(std::vector<std::string> arguments);

}  // namespace muster::cli
