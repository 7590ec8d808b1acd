// The test answers the broker's calls by hand, so it can bring about any order of events.

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <muster/supervisors/tree.hpp>
#include <string>

#include "gateways/resp/session.hpp"
#include "gateways/server/limits.hpp"

namespace muster::gateway {
namespace {

using namespace runtime;
using Sizes = std::vector<std::size_t>;

const JobId job{.number = 1};
const std::string a_write = "RELEASE " + to_string(JobRef{job, Fence{1}}) + '\n';
const Leased one_job{{Grant{.id = job, .fence = Fence{7}, .queue = "q", .body = "b"}}};

struct HeldBroker : actors::Broker {
  void submit(std::vector<actors::Call> more) override {
    ++submissions;
    for (actors::Call& call : more) calls.push_back(std::move(call));
  }
  void stop_waiting(actors::CallId call) override { stopped.push_back(call); }

  std::vector<actors::Call> calls;
  std::vector<actors::CallId> stopped;
  int submissions = 0;
};

std::string repeat(const std::string& text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

class PipelineTest : public testing::Test {
 protected:
  void turn() {
    for (Completion& completion : dispatcher->take_completions()) {
      pipeline->complete(completion.call, std::move(completion.replies));
    }
    while (pipeline->advance()) {
    }
    dispatcher->flush();
  }

  void receive(const std::string& bytes) {
    pipeline->receive(bytes);
    turn();
  }

  /// Gives each operation of a call the same reply.
  void complete(std::size_t call, const Reply& reply) {
    broker->calls.at(call).done(std::vector(broker->calls[call].operations.size(), reply));
  }

  void answer(std::size_t call, const Reply& reply) {
    complete(call, reply);
    turn();
  }

  std::string take_output() {
    std::string output{pipeline->output()};
    pipeline->sent(output.size());
    return output;
  }

  void disconnect() {
    pipeline.reset();
    dispatcher->flush();
  }

  /// How many operations each call so far has had.
  Sizes calls() const {
    Sizes sizes;
    for (const actors::Call& call : broker->calls) sizes.push_back(call.operations.size());
    return sizes;
  }

  std::size_t releases() const {
    return std::count_if(broker->calls.begin(), broker->calls.end(), [](const actors::Call& call) {
      const auto* release = std::get_if<Release>(std::get_if<Command>(&call.operations.at(0)));
      return release != nullptr && release->undelivered && release->job == JobRef{job, Fence{7}};
    });
  }

  Host host{.look_at_cluster = [] { return actors::ClusterStatus{.shards = {{.voters = {1}}}}; }};
  int wakes = 0;
  std::shared_ptr<HeldBroker> broker = std::make_shared<HeldBroker>();
  std::unique_ptr<Dispatcher> dispatcher = std::make_unique<Dispatcher>(
      broker, [&] { ++wakes; }, host.buffers);
  std::unique_ptr<Session> pipeline = resp::wire_protocol().open(Client{}, host, *dispatcher);
};

TEST_F(PipelineTest, WritesShareACallAndAReadFollowsAtOnce) {
  receive(a_write + "PING\nNOSUCH\n" + a_write + "QLEN q\nQLEN r\n");
  EXPECT_EQ(calls(), (Sizes{2, 2}));
  EXPECT_EQ(broker->submissions, 1);
}

TEST_F(PipelineTest, RepliesKeepTheirOrderWhicheverCallEndsFirst) {
  receive(a_write + "PING\nQLEN q\n");
  answer(1, Nothing{});
  EXPECT_EQ(take_output(), "");
  answer(0, Done{});
  EXPECT_EQ(take_output(), "+OK\r\n+PONG\r\n:0\r\n");
}

TEST_F(PipelineTest, CompletionsWakeTheLoopOnceABatch) {
  receive(a_write + "QLEN q\n");
  complete(0, Done{});
  complete(1, Nothing{});
  EXPECT_EQ(wakes, 1);
}

TEST_F(PipelineTest, NoChangeStartsBehindAnUnansweredRead) {
  receive("QLEN q\n" + a_write + "QLEN q\nGETJOB NOHANG FROM q\n");
  EXPECT_EQ(calls(), Sizes{1});
  answer(0, Nothing{});
  answer(1, Done{});
  EXPECT_EQ(calls(), (Sizes{1, 1, 1}));
  answer(2, Nothing{});
  EXPECT_EQ(calls(), (Sizes{1, 1, 1, 1}));
}

TEST_F(PipelineTest, AWaitHoldsUpWhatIsBehindItAndNothingAhead) {
  receive(a_write + "GETJOB FROM q\nPING\nQLEN q\n");
  answer(0, Done{});
  EXPECT_EQ(take_output(), "+OK\r\n");
  EXPECT_EQ(calls(), (Sizes{1, 1}));
  answer(1, Leased{});
  EXPECT_EQ(take_output(), "*-1\r\n+PONG\r\n");
  EXPECT_EQ(calls(), (Sizes{1, 1, 1}));
}

TEST_F(PipelineTest, HelloChangesOnlyTheRepliesBehindIt) {
  receive("QSTAT q\nHELLO 3\nQSTAT q\n");
  answer(0, Nothing{});
  const std::string output = take_output();
  EXPECT_TRUE(output.starts_with("*-1\r\n%7\r\n") && output.ends_with("\r\n_\r\n")) << output;
}

TEST_F(PipelineTest, ABusyScanGoesOnAheadOfLaterReads) {
  receive("QSCAN BUSYLOOP\nQLEN q\n");
  broker->calls[0].done({QueuePage{5, {{.name = "a"}}}, Nothing{}});
  turn();
  EXPECT_EQ(std::get<ScanQueues>(std::get<Query>(broker->calls.at(1).operations[0])).cursor, 5);
  answer(1, QueuePage{0, {{.name = "b"}}});
  EXPECT_EQ(take_output(), "*2\r\n$1\r\n0\r\n*2\r\n$1\r\na\r\n$1\r\nb\r\n:0\r\n");
}

TEST_F(PipelineTest, ABusyScanReturnsACursorOnceItsReplyIsHuge) {
  receive("QSCAN BUSYLOOP\n");
  answer(0, QueuePage{5, {{.name = std::string(gateway::limits::busy_scan_bytes, 'x')}}});
  EXPECT_TRUE(pipeline->output().starts_with("*2\r\n$1\r\n5\r\n*1\r\n"));
}

TEST_F(PipelineTest, CommandsInFlightAreBounded) {
  receive(repeat(a_write, gateway::limits::commands_in_flight + 5));
  EXPECT_EQ(calls(), Sizes{gateway::limits::commands_in_flight});
  answer(0, Done{});
  EXPECT_EQ(calls(), (Sizes{gateway::limits::commands_in_flight, 5}));
}

TEST_F(PipelineTest, BytesInFlightAreBounded) {
  const std::size_t size = gateway::limits::bytes_in_flight / 2;
  receive(repeat("*4\r\n$6\r\nADDJOB\r\n$1\r\nq\r\n$" + std::to_string(size) + "\r\n" +
                     std::string(size, 'x') + "\r\n$1\r\n0\r\n",
                 3));
  EXPECT_EQ(calls(), Sizes{2});
}

TEST_F(PipelineTest, HugeRepliesAreFetchedOnlyAsTheClientReadsThem) {
  receive(repeat("SHOW " + to_string(job) + '\n', 1000));
  answer(0, JobInfo{.body = std::string(gateway::limits::unsent_bytes, 'x')});
  EXPECT_EQ(calls(), Sizes{gateway::limits::large_reads_in_flight});
  EXPECT_LT(pipeline->output().size(), 2 * gateway::limits::unsent_bytes);
}

TEST_F(PipelineTest, ReadingAheadIsBounded) {
  receive("GETJOB FROM q\nPING\n");
  receive(std::string(gateway::limits::read_ahead_bytes - 1, '\n'));
  EXPECT_TRUE(pipeline->wants_input());
  receive("\n");
  EXPECT_FALSE(pipeline->wants_input());
}

TEST_F(PipelineTest, LittleIsReadAheadOfCommandsThatWaitOnlyForTheNode) {
  receive("QLEN q\n" + a_write + std::string(gateway::limits::busy_read_ahead_bytes, '\n'));
  EXPECT_FALSE(pipeline->wants_input());
}

TEST_F(PipelineTest, AJobGrantedAsTheClientHangsUpIsReleased) {
  receive("GETJOB FROM q\nPING\n");
  pipeline->hang_up();
  turn();
  EXPECT_EQ(broker->stopped, std::vector{broker->calls[0].id});
  answer(0, one_job);
  EXPECT_EQ(releases(), 1);
  const std::string output = take_output();
  EXPECT_TRUE(output.starts_with("-ERR") && output.ends_with("+PONG\r\n")) << output;
  EXPECT_TRUE(pipeline->finished());
}

TEST_F(PipelineTest, AJobIsReleasedIfNoByteOfItsReplyWasSent) {
  receive("PING\nGETJOB FROM q\n");
  answer(0, one_job);
  pipeline->sent(std::string_view{"+PONG\r\n"}.size());
  disconnect();
  EXPECT_EQ(releases(), 1);
}

TEST_F(PipelineTest, AJobThatTheClientMayHaveSeenKeepsItsLease) {
  receive("GETJOB FROM q\n");
  answer(0, one_job);
  pipeline->sent(1);
  disconnect();
  EXPECT_EQ(releases(), 0);
}

TEST_F(PipelineTest, AJobGrantedAfterTheGatewayHasGoneIsReleased) {
  receive("GETJOB FROM q\n");
  disconnect();
  dispatcher.reset();
  EXPECT_EQ(broker->stopped, std::vector{broker->calls[0].id});
  complete(0, one_job);
  EXPECT_EQ(releases(), 1);
  EXPECT_EQ(wakes, 0);
}

TEST_F(PipelineTest, DrainingAnswersWhatIsUnderWayAndStartsNoMore) {
  receive(a_write + "GETJOB FROM q\nPING\n");
  pipeline->drain();
  answer(0, Done{});
  EXPECT_EQ(broker->stopped, std::vector{broker->calls[1].id});
  answer(1, Leased{});
  EXPECT_EQ(take_output(), "+OK\r\n-LEAVING this node is stopping\r\n");
  EXPECT_TRUE(pipeline->finished());
}

TEST_F(PipelineTest, AnErrorFromTheBrokerStaysOnOneLine) {
  receive("QLEN q\n");
  answer(0, Error{ErrorCode::unavailable, "a\r\n+OK"});
  EXPECT_EQ(take_output(), "-UNAVAILABLE a\\r\\n+OK\r\n");
}

TEST_F(PipelineTest, CommandsWaitBehindARestartOnAnotherNode) {
  std::function<void(bool)> done;
  host.restart = [&](std::string_view, auto given) { done = given; };
  receive("PING\nRESTART 0badcafe/router\nQLEN q\n");
  EXPECT_EQ(take_output(), "+PONG\r\n");
  EXPECT_TRUE(broker->calls.empty());
  done(true);
  turn();
  EXPECT_EQ(take_output(), "+OK\r\n");
  EXPECT_EQ(broker->calls.size(), 1);
}

TEST_F(PipelineTest, HelloRanksTheMembersAndAnAmbiguousPrefixRemovesNone) {
  host.look_at_cluster = [] {
    return actors::ClusterStatus{.members{{0xab00'0000'0000'0000, {{"a", 1}, 2}, true},
                                          {0xac00'0000'0000'0000, {{"b", 1}, 2}, false},
                                          {0xad00'0000'0000'0000, {{"c", 1}, 2}, true, true}}};
  };
  receive("HELLO\n");
  const std::string hello = take_output();
  for (const char* entry :
       {"a\r\n$1\r\n2\r\n$1\r\n1\r", "b\r\n$1\r\n2\r\n$2\r\n10\r", "c\r\n$1\r\n2\r\n$3\r\n100\r"}) {
    EXPECT_NE(hello.find(entry), std::string::npos) << entry;
  }
  receive("CLUSTER REMOVE a\nCLUSTER REMOVE AC\n");
  EXPECT_EQ(take_output(), "-ERR several members' ids start with 'a'\r\n");
  const auto& command = std::get<Command>(broker->calls.at(0).operations.at(0));
  EXPECT_EQ(std::get<Dismiss>(command).node, 0xac00'0000'0000'0000);
}

TEST_F(PipelineTest, TheTreeIsJsonWhateverAnExitReasonHolds) {
  host.all_trees = [](auto done) {
    done({{.tree = supervisors::TreeEntry{.last_exit = "\xff\n"}}});
  };
  receive("TREE\n");
  EXPECT_NE(take_output().find("\"last_exit\":\"\xef\xbf\xbd\\n\""), std::string::npos);
}

/// The gateway's other connections have filled the gate for new jobs.
class OverloadTest : public PipelineTest {
 protected:
  OverloadTest() { fill(Gate::additions); }

  void fill(Gate gate) {
    dispatcher->admission().charge(gate, {.operations = limits::all_operations_in_flight}, others);
  }

  /// Returns whether anyone still waits.
  bool call_waiting_at(std::chrono::milliseconds time) {
    dispatcher->admission().set_time(Admission::Time{} + time);
    return dispatcher->admission().call_waiting([this](ClientId) { turn(); }).has_value();
  }

  const std::string an_add = "ADDJOB q x 0\n";
  const std::string refusal = "-UNAVAILABLE " + overloaded_error().message + "\r\n";
  Loads others{};
};

TEST_F(OverloadTest, AnAddWaitsUnreadForRoomAndThenStarts) {
  receive(an_add + an_add);
  EXPECT_TRUE(call_waiting_at(limits::admission_time / 2));
  EXPECT_EQ(calls(), Sizes{});
  EXPECT_FALSE(pipeline->wants_input());

  dispatcher->admission().refund(others);
  EXPECT_EQ(dispatcher->admission().ask(ClientId{9}, Gate::additions), Admission::Verdict::wait);
  call_waiting_at(limits::admission_time / 2);
  EXPECT_EQ(calls(), Sizes{2});
  EXPECT_TRUE(pipeline->wants_input());
}

TEST_F(OverloadTest, AddsThatWaitedTooLongAreRefusedTogetherAndTheRestGoesOn) {
  receive(an_add + an_add + a_write);
  EXPECT_FALSE(call_waiting_at(limits::admission_time));
  EXPECT_EQ(take_output(), refusal + refusal);
  EXPECT_EQ(calls(), Sizes{1});
}

TEST_F(OverloadTest, WhatFollowsARefusalIsRefusedAtOnceButOnlyForAMoment) {
  receive(an_add);
  call_waiting_at(limits::admission_time);
  receive(an_add);
  EXPECT_EQ(take_output(), refusal + refusal);
  call_waiting_at(limits::admission_time + limits::visit_time);
  receive(an_add);
  EXPECT_EQ(take_output(), "");
}

TEST_F(OverloadTest, AClientThatWasRefusedIsLetInAsSoonAsThereIsRoom) {
  receive(an_add);
  call_waiting_at(limits::admission_time);
  dispatcher->admission().refund(others);
  receive(an_add);
  EXPECT_EQ(calls(), Sizes{1});
}

TEST_F(OverloadTest, ALineThatIsTooLongIsMostlyRefusedThoughThereIsRoom) {
  Admission& admission = dispatcher->admission();
  for (std::uint64_t id = 1; id <= 17; ++id) admission.ask(ClientId{id}, Gate::additions);
  admission.refund(others);
  admission.set_time(Admission::Time{} + limits::admission_time);
  std::vector<ClientId> admitted;
  while (admission.call_waiting([&](ClientId id) {
    if (admission.ask(id, Gate::additions) == Admission::Verdict::admit) admitted.push_back(id);
  })) {
  }
  EXPECT_EQ(admitted, (std::vector{ClientId{8}, ClientId{16}, ClientId{17}}));
}

/// Others stand in line too, with as much as the gate has lately got through, but for a few adds.
class LongLineTest : public OverloadTest {
 protected:
  static constexpr std::size_t room = limits::short_backlog_clients;

  LongLineTest() {
    for (std::uint64_t id = 1; id <= limits::short_backlog_clients; ++id) {
      dispatcher->admission().ask(ClientId{id}, Gate::additions,
                                  limits::all_operations_in_flight / room - 1);
    }
  }

  const std::string framed_add = "*4\r\n$6\r\nADDJOB\r\n$1\r\nq\r\n$1\r\nx\r\n$1\r\n0\r\n";
};

TEST_F(LongLineTest, ABurstThatDoesNotFitIsRefusedOnArrivalAndTheRestGoesOn) {
  receive(repeat(framed_add, 500) + "PING\n" + a_write);
  EXPECT_EQ(take_output(), repeat(refusal, 500) + "+PONG\r\n");
  EXPECT_EQ(calls(), Sizes{1});
  EXPECT_EQ(host.traffic->refused, 500);
  EXPECT_EQ(host.traffic->commands, 502);
}

TEST_F(LongLineTest, ALoneAddStillFits) {
  receive(framed_add);
  EXPECT_EQ(take_output(), "");
  EXPECT_TRUE(dispatcher->admission().keeps_waiting(ClientId{}));
}

TEST_F(LongLineTest, NothingFitsOnceTheGateHasSlowedDown) {
  dispatcher->admission().set_time(Admission::Time{} + limits::backlog_time / 2);
  receive(framed_add);
  EXPECT_EQ(take_output(), refusal);
}

TEST_F(LongLineTest, RefusalsStayBehindEarlierReplies) {
  receive(a_write + repeat(framed_add, 500));
  EXPECT_EQ(take_output(), "");
  answer(0, Done{});
  EXPECT_EQ(take_output(), "+OK\r\n" + repeat(refusal, 500));
}

TEST_F(OverloadTest, ALoopHasOnlyItsShareOfAGate) {
  Admission& admission = dispatcher->admission();
  admission.refund(std::exchange(others, {}));
  admission.charge(Gate::additions, {limits::all_operations_in_flight / 2}, others);
  admission.charge(Gate::large_additions, {1, limits::all_bytes_in_flight / 2}, others);
  for (const Gate gate : {Gate::additions, Gate::large_additions}) {
    admission.share_with(1);
    EXPECT_EQ(admission.ask(ClientId{1}, gate), Admission::Verdict::admit);
    admission.share_with(2);
    EXPECT_EQ(admission.ask(ClientId{1}, gate), Admission::Verdict::wait);
  }
}

TEST_F(OverloadTest, RepliesOnTheirWayToAnotherLoopLeaveLessRoom) {
  Dispatcher other{broker, [] {}, host.buffers};
  other.submit(ClientId{2}, {runtime::Query{runtime::ShowJob{job}}});
  other.flush();
  complete(0, JobInfo{.body = std::string(limits::room_for_replies, 'x')});
  const auto reply_to_show = [this] {
    receive("SHOW " + to_string(job) + '\n');
    answer(broker->calls.size() - 1, JobInfo{.body = std::string(100'000, 'x')});
    return take_output();
  };
  EXPECT_EQ(reply_to_show(), refusal);
  other.take_completions();
  EXPECT_EQ(reply_to_show(), refusal);
  other.replies_counted();
  EXPECT_GT(reply_to_show().size(), 100'000);
}

TEST_F(OverloadTest, LargeAddsInFlightKeepNoSmallOneOut) {
  dispatcher->admission().refund(std::exchange(others, {}));
  dispatcher->admission().charge(gate_for_addition(limits::argument_bytes),
                                 {2, limits::all_bytes_in_flight}, others);
  receive(an_add + "*4\r\n$6\r\nADDJOB\r\n$1\r\nq\r\n$100000\r\n" + std::string(100'000, 'x') +
          "\r\n$1\r\n0\r\n");
  EXPECT_EQ(calls(), Sizes{1});
}

TEST_F(OverloadTest, AReplyThatIsLikelyToBeLargeIsNotAskedForWhileMemoryIsTight) {
  receive("SHOW " + to_string(job) + '\n');
  answer(0, JobInfo{.body = std::string(1 << 20, 'x')});
  take_output();
  host.buffers->bytes = limits::tight_bytes;
  host.buffers->connections = 1000;
  receive("GETJOB FROM q\n");
  EXPECT_EQ(calls(), Sizes{1});
  host.buffers->bytes = 0;
  turn();
  EXPECT_EQ(calls(), (Sizes{1, 1}));
}

TEST_F(OverloadTest, WhatConnectionsHoldLeavesLessRoomForReplies) {
  const auto reply_to_show = [this](std::size_t bytes) {
    receive("SHOW " + to_string(job) + '\n');
    host.buffers->bytes = limits::room_for_large_replies;
    complete(broker->calls.size() - 1, JobInfo{.body = std::string(bytes, 'x')});
    host.buffers->bytes = 0;
    turn();
    return take_output();
  };
  EXPECT_EQ(reply_to_show(2 << 20), refusal);
  EXPECT_GT(reply_to_show(100'000).size(), 100'000);
}

TEST_F(OverloadTest, AHeartbeatPassesWhateverElseIsFull) {
  fill(Gate::others);
  fill(Gate::large_reads);
  receive("HEARTBEAT " + to_string(JobRef{job, Fence{1}}) + '\n' + a_write);
  EXPECT_EQ(calls(), Sizes{1});
}

TEST_F(OverloadTest, RoomIsGivenBackWhenACallEndsThoughItsClientHasGone) {
  dispatcher->admission().refund(others);
  dispatcher->admission().charge(Gate::additions, {limits::all_operations_in_flight - 1}, others);
  receive(an_add);
  disconnect();
  pipeline = resp::wire_protocol().open(Client{}, host, *dispatcher);
  receive(an_add);
  EXPECT_EQ(calls(), Sizes{1});
  answer(0, Added{job});
  EXPECT_FALSE(call_waiting_at({}));
  EXPECT_EQ(calls(), (Sizes{1, 1}));
}

TEST_F(OverloadTest, WhenMemoryIsTightALargeCommandIsSkippedAndNothingIsReadAhead) {
  receive("*2\r\n$4\r\nECHO\r\n$100000\r\n" + std::string(50'000, 'x'));
  EXPECT_GT(pipeline->buffered(), 50'000);
  host.buffers->bytes = limits::tight_bytes;
  host.buffers->connections = 10'000;
  receive(std::string(10, 'x'));
  EXPECT_EQ(take_output(), refusal);
  EXPECT_EQ(pipeline->buffered(), 0);

  receive(std::string(49'990, 'x') + "\r\nPING\nGETJOB FROM q\nPING\n");
  EXPECT_EQ(take_output(), "+PONG\r\n");
  EXPECT_FALSE(pipeline->wants_input());
  host.buffers->bytes = 0;
  EXPECT_TRUE(pipeline->wants_input());
}

TEST_F(OverloadTest, JobsThatComeFasterThanTheLoopTakesThemAreHandedBack) {
  Leased large = one_job;
  large.grants.front().body.resize(limits::room_for_large_replies);
  const auto other = resp::wire_protocol().open({.id = ClientId{2}}, host, *dispatcher);
  other->receive("GETJOB FROM q\n");
  other->advance();
  receive("GETJOB FROM q\n");
  complete(0, large);
  EXPECT_EQ(releases(), 0);
  complete(1, large);
  EXPECT_EQ(releases(), 1);
  EXPECT_TRUE(std::holds_alternative<Error>(dispatcher->take_completions().at(1).replies.at(0)));
}

}  // namespace
}  // namespace muster::gateway
