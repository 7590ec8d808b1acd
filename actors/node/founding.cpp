#include "actors/node/founding.hpp"

#include <spdlog/spdlog.h>

#include <future>
#include <map>
#include <thread>

#include "actors/cluster/candidacy.hpp"
#include "actors/cluster/discovery.hpp"
#include "actors/cluster/peer_list.hpp"
#include "actors/entropy.hpp"
#include "runtime/model/cluster/entry.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/encoding.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "runtime/storage/folder/fields.hpp"

namespace muster::actors {
namespace {

using namespace runtime;

constexpr const char* candidate_file = "candidate";
constexpr Millis between_rounds{200};
/// A member dials those that it misses several times in this.
constexpr Millis listen_for_members{2000};

Error not_yet(std::string why) { return {ErrorCode::unavailable, std::move(why)}; }

std::string as_flags(const FoundingTerms& terms) {
  return fmt::format("--peers {} --shards {} --voters {}", to_string(terms.peers), terms.shards,
                     terms.voters);
}

/// It is stored before anyone hears of it, since the cluster may be founded on it while this node
/// is down. It holds only for these terms.
NodeId candidate_id(const DataFolder& folder, const FoundingTerms& terms) {
  const std::filesystem::path file = folder.path() / candidate_file;
  const auto text_for = [&](NodeId id) { return field_line("node", id) + as_flags(terms) + '\n'; };
  const std::string stored = exists(file) ? read_file(file) : "";
  if (const NodeId id = parse_fields(stored)["node"]; stored == text_for(id)) return id;
  const NodeId id = draw_entropy();
  write_file_durably(file, text_for(id));
  sync_folder(folder.path());
  sync_name_of(folder.path());
  return id;
}

/// Every shard starts on the same voters, so that a majority which has started one has started all.
/// The founders must come first among the `members`.
std::vector<NodeId> first_voters(const std::vector<Member>& members, const FoundingTerms& terms) {
  std::vector<NodeId> voters;
  for (const Member& member : members) {
    if (voters.size() < terms.voters && voters.size() < terms.peers.size())
      voters.push_back(member.id);
  }
  return voters;
}

Roster founding_roster(std::vector<Member> founders, const FoundingTerms& terms) {
  Roster roster{.voters = terms.voters, .members = std::move(founders)};
  roster.placement.assign(terms.shards, first_voters(roster.members, terms));
  roster.level = std::ranges::min(roster.members, {}, &Member::supports).supports;
  // The first to be enrolled must not shut out a later one.
  for (Member& member : roster.members) member.supports = roster.level;
  return roster;
}

/// Were the founders to enrol one by one, the shards would shrink to the first.
Entry enrolment_of_founders(const Roster& roster) {
  std::vector<Command> enrolments;
  enrolments.reserve(roster.members.size());
  for (const Member& member : roster.members)
    enrolments.emplace_back(Enrol{member.id, member.contact, roster.voters, member.supports});
  return {.batches = {{.session = SessionId{roster.members.front().id},
                       .number = 1,
                       .commands = encode(enrolments)}}};
}

/// A founder that comes late writes as much of the first entries as the roster still shows, since
/// it cannot vote without them. The leaders send it the rest.
Beginning as_founder(const Identity& identity, const Roster& roster, const FoundingTerms& terms) {
  Beginning beginning{identity, roster};
  std::vector<Server> voters;
  for (const NodeId node : first_voters(roster.members, terms)) voters.push_back({node, true});
  if (!roster.removed.empty() || std::ranges::count(voters, identity.node, &Server::id) == 0)
    return beginning;
  for (ShardId shard = 0; shard < identity.shards; ++shard) {
    LogWrite write{.shard = shard, .head = {.term = 1}};
    const auto add = [&write](LogEntry::Kind kind, std::string data) {
      write.entries.push_back(std::make_shared<const LogEntry>(LogEntry{1, kind, std::move(data)}));
      ++write.head.last;
    };
    add(LogEntry::Kind::configuration, encode(voters));
    if (shard == 0 && roster.version == 0)
      add(LogEntry::Kind::commands, encode(enrolment_of_founders(roster)));
    beginning.first_writes.push_back(std::move(write));
  }
  return beginning;
}

/// One round of asking all peers, and what follows from their answers.
class Round {
 public:
  /// `own` is the node's address, if it knows that.
  Round(const ClusterOptions& options, const Address& bound, const Candidacy& candidacy,
        std::optional<Address> own)
      : options_(options), bound_(bound), self_(candidacy.candidate()), own_(std::move(own)) {
    std::map<Address, std::future<Result<Standing>>> answers;
    for (const Address& peer : options.peers) {
      if (peer != own_) answers[peer] = std::async(std::launch::async, &Round::ask, this, peer);
    }
    for (auto& [peer, answer] : answers) {
      if (auto standing = answer.get(); !standing) {
        faults_ += (faults_.empty() ? "" : "; ") + to_string(peer) + ": " +
                   printable(standing.error().message, 1000);
      } else if (auto* cluster = std::get_if<ClusterInfo>(&*standing)) {
        members_[peer] = std::move(*cluster);
      } else {
        candidates_.push_back(std::get<Candidate>(*standing).member);
      }
    }
  }

  /// The error says what the node waits for. `why_not_found` holds back only a founding.
  [[nodiscard]] Result<Beginning> conclude(const std::optional<Error>& why_not_found) const {
    if (!members_.empty()) return enter();
    if (!own_) {
      return not_yet(fmt::format(
          "it cannot tell which of them it is: it is {} and listens on {}. If it is one of them, "
          "--advertise can say which. {}",
          printable(machine_name()), to_string(bound_), faults_));
    }
    if (!faults_.empty()) return not_yet(faults_);
    if (own_ != options_.peers.front())
      return not_yet(to_string(options_.peers.front()) + " has yet to found the cluster");
    if (why_not_found) return *why_not_found;
    std::vector<Member> founders{self_.member};
    founders.insert(founders.end(), candidates_.begin(), candidates_.end());
    spdlog::info("founding a new cluster of {} shards on {}", self_.terms.shards,
                 to_string(options_.peers));
    return as_founder({self_.member.id, draw_entropy(), self_.terms.shards},
                      founding_roster(std::move(founders), self_.terms), self_.terms);
  }

 private:
  /// A member at any of the name's addresses counts for more than a candidate at another.
  [[nodiscard]] Result<Standing> ask(const Address& peer) const {
    auto addresses = other_addresses(peer, bound_);
    if (!addresses) return addresses.error();
    Result<Standing> best = not_yet("");
    for (const Address& address : *addresses) {
      auto standing = ask_standing(options_, peer, address);
      if (standing) {
        if (auto fault = fault_in(*standing, peer)) standing = not_yet(std::move(*fault));
      }
      if (standing && std::holds_alternative<ClusterInfo>(*standing)) return standing;
      if (!best) best = std::move(standing);
    }
    return best;
  }

  /// A name may lead to whichever node has been given its old address.
  [[nodiscard]] std::optional<std::string> fault_in(const Standing& standing,
                                                    const Address& peer) const {
    if (const auto* cluster = std::get_if<ClusterInfo>(&standing)) {
      const auto is_listed = [&](const Member& member) {
        return std::ranges::binary_search(options_.peers, member.contact.address);
      };
      if (is_numeric(peer.host) || is_loopback(peer.host) ||
          std::ranges::any_of(cluster->roster.members, is_listed))
        return std::nullopt;
      return "its cluster has no member by any of these names; --join would take it all the same";
    }
    const auto& other = std::get<Candidate>(standing);
    const Address& address = other.member.contact.address;
    if (other.terms != self_.terms)
      return "it has " + as_flags(other.terms) + ", and this node " + as_flags(self_.terms);
    if (address.host.empty()) return "it cannot tell yet which of the peers it is";
    if (address != peer) return "the node that answers there is " + to_string(address);
    return std::nullopt;
  }

  [[nodiscard]] Result<Beginning> enter() const {
    const auto& [asked, cluster] = *std::ranges::max_element(members_, {}, [](const auto& slot) {
      return std::pair{slot.second.roster.version, slot.second.member.present.size()};
    });
    for (const auto& [peer, other] : members_) {
      if (other.member.cluster != cluster.member.cluster)
        return not_yet(to_string(asked) + " and " + to_string(peer) + " are in different clusters");
    }
    Identity identity{self_.member.id, cluster.member.cluster, cluster.member.shards};
    const Member* founder = cluster.roster.find(identity.node);
    if (own_ && founder != nullptr && !founder->leaving) {
      spdlog::info("founding the cluster with {}", to_string(asked));
      return as_founder(identity, cluster.roster, self_.terms);
    }
    if (auto obstacle = own_ ? address_clash(cluster, *own_) : doubt_of_entry(cluster))
      return *obstacle;
    if (auto obstacle = lack_of_majority(cluster)) return *obstacle;
    spdlog::info("joining the cluster of {}", to_string(asked));
    identity.node = draw_entropy();
    return Beginning{identity, cluster.roster};
  }

  /// A node joins under another address only once every name is known to be somebody else's. If it
  /// is a wiped member whose name does not lead to it yet, its former self would stay for ever.
  [[nodiscard]] std::optional<Error> doubt_of_entry(const ClusterInfo& cluster) const {
    for (const Address& peer : options_.peers) {
      bool taken = members_.contains(peer);
      for (const Member& member : cluster.roster.members) {
        if (member.contact.address == peer) taken = cluster.is_up(member.id);
      }
      if (taken || is_numeric(peer.host) || peer.port != bound_.port) continue;
      return not_yet("it cannot tell whether it is " + to_string(peer) +
                     ", which neither leads to it nor is up. --advertise can say who it is");
    }
    return std::nullopt;
  }

  /// It could not be enrolled. With its folder still empty, it can join a recovered cluster too.
  [[nodiscard]] std::optional<Error> lack_of_majority(const ClusterInfo& cluster) const {
    if (cluster.roster.placement.empty()) return std::nullopt;
    const std::vector<NodeId>& voters = cluster.roster.placement.front();
    std::vector<Address> missing;
    for (const Member& member : cluster.roster.members) {
      if (std::ranges::count(voters, member.id) > 0 && !cluster.is_up(member.id))
        missing.push_back(member.contact.address);
    }
    if (2 * missing.size() <= voters.size()) return std::nullopt;
    return not_yet("their cluster has no majority without its members at " + to_string(missing) +
                   ". If their data is lost, see \"When a majority is gone for good\" in "
                   "docs/cluster.md");
  }

  const ClusterOptions& options_;
  const Address& bound_;
  Candidate self_;
  std::optional<Address> own_;
  std::map<Address, ClusterInfo> members_;
  std::vector<Member> candidates_;  // In the order of the list.
  std::string faults_;
};

/// All the peers may have been wiped, while members that joined later still have the data.
std::optional<Error> sign_of_members(const Candidacy& candidacy, Instant listens_until) {
  const Instant now = Clock{}.now();
  if (const auto call = candidacy.last_summons(); call && now < call->at + listen_for_members) {
    return not_yet("all are empty, but the node at " + call->from +
                   " is in a cluster that has a member here. Stop it to found a new one");
  }
  if (now < listens_until) return not_yet("all are empty; listening for members of an old cluster");
  return std::nullopt;
}

}  // namespace

Beginning meet_peers(const ClusterOptions& options,
                     const std::function<void(const std::string&)>& on_waiting, ClusterPort& port,
                     const DataFolder* folder, ShardId shards) {
  const FoundingTerms terms{options.peers, shards, options.voters};
  const Instant start = Clock{}.now();
  const Instant listens_until = is_loopback(port.bound().host) ? start : start + listen_for_members;
  Candidacy candidacy{
      {.member = {.id = folder != nullptr ? candidate_id(*folder, terms) : draw_entropy(),
                  .contact = {.client_port = options.client_port},
                  .supports = options.max_level},
       .terms = terms},
      options.certificate,
      port.borrow()};
  std::string said = "waiting for its peers: " + to_string(options.peers);
  for (;; std::this_thread::sleep_for(between_rounds)) {
    if (on_waiting) on_waiting(said);
    const auto own = options.advertise.host.empty() ? find_own_entry(options.peers, port.bound())
                                                    : port.advertised();
    candidacy.set_address(own.value_or(Address{}));
    const Round round{options, port.bound(), candidacy, own};
    auto beginning = round.conclude(sign_of_members(candidacy, listens_until));
    if (beginning) {
      if (own) port.advertise(*own);
      return std::move(*beginning);
    }
    const std::string why = "waiting for its peers: " + beginning.error().message;
    if (!on_waiting && Clock{}.now() >= start + options.join_within)
      throw std::runtime_error{"the node has given up " + why};
    if (std::exchange(said, why) != why) spdlog::warn("{}", why);
  }
}

void end_candidacy(const DataFolder& folder) {
  if (std::filesystem::remove(folder.path() / candidate_file)) sync_folder(folder.path());
}

}  // namespace muster::actors
