// Two nodes' links, joined by a wire that the test moves by hand, on a clock that it moves too.

#include "actors/cluster/links.hpp"

#include <gmock/gmock.h>
#include <openssl/ssl.h>

namespace muster::actors {
namespace {

using namespace runtime;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

const Address somewhere{"10.0.0.9", 7713};

Roster roster_of(const std::vector<NodeId>& nodes, std::uint64_t version = 1) {
  Roster roster{.version = version, .voters = 3, .placement = {nodes}};
  for (const NodeId node : nodes) roster.members.push_back({node, {somewhere}});
  return roster;
}

struct Peer final : Links::Host {
  Peer(Identity who, const Roster& roster) : identity(who) { membership.adopt(roster); }

  std::size_t take(ConnectionId id, std::string_view bytes) {
    bytes = bytes.substr(0, room);
    room -= bytes.size();
    unsent[id] += bytes;
    return bytes.size();
  }
  void hang_up(ConnectionId id, std::string_view /*rest*/) override { hung_up.push_back(id); }
  void cut_off(ConnectionId id) override { hung_up.push_back(id); }
  void retire(const std::string& reason) override { retired = reason; }
  void deliver(NodeId /*from*/, PeerMessage message) override {
    const auto* news = std::get_if<ToRouter>(&std::get<Envelope>(message).body);
    if (news == nullptr) return;
    if (std::holds_alternative<Underway>(*news)) return void(++notices);
    if (const auto* wake = std::get_if<Wake>(news)) sizes.push_back(wake->queue.size());
    heard.emplace_back(std::holds_alternative<LinkUp>(*news)     ? "up"
                       : std::holds_alternative<LinkDown>(*news) ? "down"
                                                                 : "message");
  }

  Identity identity;
  Membership membership{identity, std::nullopt};
  PeerStreams streams{[this](ConnectionId id, std::string_view bytes) { return take(id, bytes); },
                      [this] { ++nudges; }};
  Links links{identity, false, membership, streams, *this};
  std::size_t room = SIZE_MAX;  // In its sockets.
  int nudges = 0;
  std::map<ConnectionId, std::string> unsent;
  std::vector<ConnectionId> hung_up;
  std::vector<std::string> heard;
  std::vector<std::size_t> sizes;  // Of the letters that have come.
  int notices = 0;
  std::string retired;
};

void carry(Peer& from, Peer& to, ConnectionId id, Instant now) {
  const std::string bytes = std::exchange(from.unsent[id], {});
  const std::size_t step = 3 + bytes.size() / 1000;
  for (std::size_t at = 0; at < bytes.size(); at += step)
    to.links.received(id, bytes.substr(at, step), now);
}

void converse(Peer& a, Peer& b, ConnectionId id, Instant now = {}) {
  while (!a.unsent[id].empty() || !b.unsent[id].empty()) {
    carry(a, b, id, now);
    carry(b, a, id, now);
  }
}

void dial(Peer& caller, Peer& callee, ConnectionId id) {
  caller.links.opened(id, somewhere, "callee", {});
  callee.links.opened(id, std::nullopt, "caller", {});
  converse(caller, callee, id);
}

Envelope letter(std::size_t bytes, ShardId shard = 0) {
  return {1, 2, shard, Wake{std::string(bytes, 'x')}};
}

struct TwoMembers : testing::Test {
  Peer a{{1, 77, 1}, roster_of({1, 2})};
  Peer b{{2, 77, 1}, roster_of({1, 2})};
};

TEST_F(TwoMembers, AdmitEachOtherAndPassMessagesOn) {
  dial(a, b, 1);
  a.links.send(2, letter(5000));
  converse(a, b, 1);
  EXPECT_THAT(b.heard, ElementsAre("up", "message"));
  EXPECT_THAT(a.links.peers(), ElementsAre(Pair(2, false)));
  EXPECT_TRUE(a.membership.status().members[1].up);
}

TEST_F(TwoMembers, AreOnlyOutOfTouchOnceBothConnectionsHaveClosed) {
  dial(a, b, 1);
  dial(b, a, 2);
  a.links.closed(1);
  EXPECT_THAT(a.heard, ElementsAre("up", "up")) << "what was on the first must be repeated";
  a.links.closed(2);
  EXPECT_THAT(a.heard, ElementsAre("up", "up", "down"));
  EXPECT_FALSE(a.membership.status().members[1].up);
}

TEST_F(TwoMembers, DropOnlyAConnectionThatHasGoneSilent) {
  dial(a, b, 1);
  b.links.report();
  converse(a, b, 1, Instant{2s});
  a.links.expire(Instant{4s});
  EXPECT_THAT(a.hung_up, IsEmpty());
  a.links.expire(Instant{6s});
  EXPECT_THAT(a.hung_up, ElementsAre(1));
  EXPECT_THAT(a.heard, ElementsAre("up", "down"));
}

TEST_F(TwoMembers, LetOnlyOtherShardsPassALargeMessage) {
  dial(a, b, 1);
  a.streams.send({letter(4 << 20), letter(10), letter(20, 1), letter(100'000, 2)});
  EXPECT_LT(a.unsent[1].size(), 300'000);
  converse(a, b, 1);
  EXPECT_THAT(b.sizes, ElementsAre(20, 100'000, 4 << 20, 10));
  EXPECT_GT(b.notices, 0);
}

TEST_F(TwoMembers, GoOnWithPiecesOnceTheSocketHasTakenItsOverflow) {
  dial(a, b, 1);
  a.room = 100;
  a.streams.send({letter(1 << 20)});
  const std::string overflow = a.streams.take_overflow().at(1);
  EXPECT_LT(overflow.size(), PieceSender::piece_bytes);

  a.room = SIZE_MAX;
  a.unsent[1] += overflow;
  a.streams.written(1, overflow.size());
  converse(a, b, 1);
  EXPECT_THAT(b.sizes, ElementsAre(1 << 20));
}

TEST_F(TwoMembers, SendOneOfAnEarlierReleaseOnlyWhatItCanRead) {
  b.membership.support_at_most(level_of_pieces - 1);
  dial(a, b, 1);
  a.streams.send({letter(1 << 20), Envelope{1, 2, 0, ToRouter{Underway{}}}});
  EXPECT_TRUE(a.unsent[1] == frame(letter(1 << 20)));
}

TEST_F(TwoMembers, HangUpOnPiecesThatMakeNoEnvelope) {
  dial(a, b, 1);
  a.links.send(2, Piece{.bytes = frame(Hello{})});
  converse(a, b, 1);
  EXPECT_THAT(b.hung_up, ElementsAre(1));
}

TEST_F(TwoMembers, QueueOnlySoMuchForOneOfAnEarlierReleaseThatDoesNotRead) {
  b.membership.support_at_most(level_of_pieces - 1);
  dial(a, b, 1);
  a.room = 0;
  a.streams.send(std::vector(100, letter(1 << 20)));
  const std::size_t kept = a.streams.take_overflow().at(1).size();
  EXPECT_LT(kept, 34 << 20);

  a.room = SIZE_MAX;
  a.streams.written(1, kept);
  a.links.send(2, letter(10));
  EXPECT_FALSE(a.unsent[1].empty());
}

TEST_F(TwoMembers, LetNothingOvertakeWhatASocketHasRefused) {
  dial(a, b, 1);
  a.room = 100;
  a.streams.send({letter(500), letter(20)});
  EXPECT_EQ(a.nudges, 1);
  a.room = SIZE_MAX;
  a.links.send(2, letter(30));
  const std::string first = a.streams.take_overflow().at(1);
  a.links.send(2, letter(40));
  EXPECT_EQ(a.unsent[1].size(), 100);
  EXPECT_EQ(a.nudges, 2);

  const std::string overflow = first + a.streams.take_overflow().at(1);
  a.unsent[1] += overflow;
  a.streams.written(1, overflow.size());
  a.links.send(2, letter(50));
  converse(a, b, 1);
  EXPECT_THAT(b.heard, ElementsAre("up", "message", "message", "message", "message", "message"));
}

TEST_F(TwoMembers, WriteNothingToASocketThatHasClosed) {
  dial(a, b, 1);
  dial(b, a, 2);
  a.links.closed(1);
  a.links.send(2, letter(10));
  EXPECT_EQ(a.unsent[1], "");
  EXPECT_NE(a.unsent[2], "");
}

TEST_F(TwoMembers, EncryptNothingOnceTlsHasFailed) {
  const tls::Context context{SSL_CTX_new(TLS_method()), SSL_CTX_free};
  a.streams.open(1, MutualTls{context});
  a.streams.route(2, 1);
  EXPECT_FALSE(a.streams.decrypt(1, "no record of TLS").value_or(std::string{}));
  EXPECT_NO_THROW(a.links.send(2, letter(10)));
  EXPECT_EQ(a.unsent[1], "");
}

TEST_F(TwoMembers, ShareTheNewerRoster) {
  a.membership.adopt(roster_of({1, 2, 3}, 2));
  dial(a, b, 1);
  EXPECT_EQ(b.membership.roster().members.size(), 3);
  EXPECT_EQ(a.membership.roster().version, 2);
}

TEST_F(TwoMembers, RefuseANodeOfAnotherClusterAndACopyOfThemselves) {
  Peer stranger{{3, 88, 1}, roster_of({3, 4})};
  Peer twin{{1, 77, 1}, roster_of({1, 2})};
  dial(stranger, a, 1);
  dial(twin, a, 2);
  EXPECT_THAT(a.hung_up, ElementsAre(1, 2));
  EXPECT_THAT(a.heard, IsEmpty());
  EXPECT_THAT(stranger.heard, IsEmpty());
  EXPECT_EQ(a.retired, "");
}

TEST_F(TwoMembers, RefuseACopyOfAPeerWhileThatIsUp) {
  Peer copy{{2, 77, 1}, roster_of({1, 2})};
  dial(b, a, 1);
  dial(copy, a, 2);
  EXPECT_THAT(a.hung_up, ElementsAre(2));

  a.links.closed(1);
  dial(copy, a, 3);
  EXPECT_THAT(a.heard, ElementsAre("up", "down", "up"));
}

TEST_F(TwoMembers, MakeAWipedFounderStopButNotARecoveredOne) {
  Peer wiped{{3, 88, 1}, roster_of({3})};
  Peer recovered{{4, 99, 1, true}, roster_of({4})};
  dial(a, wiped, 1);
  dial(a, recovered, 2);
  EXPECT_THAT(wiped.retired, HasSubstr("--join"));
  EXPECT_EQ(recovered.retired, "");
  EXPECT_THAT(a.heard, IsEmpty());
}

TEST_F(TwoMembers, StopOneThatIsTooOldForTheClusterWhicheverDials) {
  Roster risen = roster_of({1, 2}, 2);
  risen.level = 2;
  a.membership.adopt(risen);
  b.membership.support_at_most(1);
  dial(a, b, 1);
  EXPECT_THAT(std::exchange(b.retired, ""), HasSubstr("feature level 2"));
  dial(b, a, 2);
  EXPECT_THAT(b.retired, HasSubstr("feature level 2"));
  EXPECT_EQ(a.retired, "");
  EXPECT_THAT(a.heard, IsEmpty());
  EXPECT_THAT(b.heard, IsEmpty());
}

std::string fault_in(const std::string& bytes) {
  FrameReader reader;
  reader.feed(bytes);
  auto message = reader.next();
  return message ? "" : message.error().message;
}

TEST(PeerProtocol, NamesWhatIsWrongWithAStream) {
  EXPECT_EQ(fault_in(preamble() + frame(Hello{})), "");
  EXPECT_EQ(fault_in("MUSTER\x02\x09" + frame(Hello{})), "") << "a newer peer that speaks ours";
  EXPECT_THAT(fault_in("MUSTER\x08\x09"), HasSubstr("incompatible version"));
  EXPECT_THAT(fault_in("GET / HTTP/1.1\r\n"), HasSubstr("not a Muster cluster port"));
  EXPECT_THAT(fault_in(preamble() + "\xff\xff\xff\xff"), HasSubstr("the limit is 1024"));
  EXPECT_THAT(fault_in(preamble() + std::string{"\x01\0\0\0\x7f", 5}), HasSubstr("cannot be read"));
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes)
    text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
  return text;
}

// If this fails, nodes of two versions can no longer talk: see encoding.hpp.
TEST(PeerProtocol, KeepsItsBytes) {
  using namespace supervisors;
  EXPECT_EQ(hex(frame(Hello{1, 2, 3, true, 4, true, {5}})), "0c000000000901020301040101050101");
  EXPECT_EQ(hex(frame(actors::Refusal{"no"})), "050000000101026e6f");
  EXPECT_EQ(hex(frame(Report{5, true, {{6, true, false, {{7, true}}}}})),
            "0d00000002030501010406010001020701");
  EXPECT_EQ(hex(frame(Piece{{1, ChannelKind::requests}, 3, "p", PieceAck{4, Instant{5us}}})),
            "0c00000007040201020301700102040a");
  EXPECT_EQ(hex(frame(PieceAck{4, Instant{5us}})), "040000000802040a");
  EXPECT_EQ(hex(frame(TreeQuestion{8, "p"})), "06000000050208010170");
  EXPECT_EQ(hex(frame(TreeAnswer{
                8, TreeEntry{"i", "p", Kind::supervisor, supervisors::State::stopped, 9, "x"}})),
            "1000000006030801070169017001030901780000");
}

}  // namespace
}  // namespace muster::actors
