#include "tests/runtime/simulation/rules/wallet_rules.hpp"

#include <sstream>

#include "runtime/shard/queries.hpp"
#include "tests/runtime/simulation/clients/bodies.hpp"
#include "tests/runtime/simulation/clients/menu.hpp"

namespace muster::simulation {
namespace {

Wallet wallet_of(const Life& life) { return {life.queue, life.names().key}; }
bool is_for_a_wallet(const Life& life) { return life.queue.starts_with(Menu::wallets); }
bool is_of_a_timer(const Life& life) { return life.cause().starts_with("timer"); }

bool is_alarm(const Life& life) {
  return life.cause() == fmt::format("timer '{}'", WalletRules::alarm_name);
}

bool died_of_a_cycle(const Life& life) {
  return life.row.status == Status::dead && life.row.error.starts_with("a cycle of asks");
}

Balance stored_balance(State& state, const Wallet& wallet) {
  const Reply reply =
      answer(state, state.header.time, GetState{wallet.queue, wallet.key, state.shards});
  const auto* value = std::get_if<StepValue>(&reply);
  return value != nullptr ? Balance::read(value->bytes) : Balance{};
}

}  // namespace

Balance Balance::read(const std::optional<std::string>& state) {
  Balance balance;
  if (state) std::istringstream{*state} >> balance.cents >> balance.messages;
  return balance;
}

void WalletRules::propose(const JobRef& token, Handling handling) {
  handlings_[{token.id, token.fence.value_or(Fence{})}] = std::move(handling);
}

const Payment& WalletRules::payment_in(const std::string& body) const {
  const auto payment = payments_.find(name_in(body));
  require(payment != payments_.end(), "nobody has sent '{}' to a wallet", name_in(body));
  return payment->second;
}

bool WalletRules::has_had_a_message(const std::string& queue) const {
  const auto account = accounts_.lower_bound({queue});
  return account != accounts_.end() && account->first.queue == queue;
}

void WalletRules::check(const Chapter& chapter) {
  std::map<std::uint64_t, const Life*> arrivals;
  std::map<std::uint64_t, const Life*> successes;
  std::vector<const Life*> victims;
  std::set<Wallet> touched;
  for (const auto& [life, before] : chapter.changes) {
    if (!is_for_a_wallet(life)) continue;
    touched.insert(wallet_of(life));
    if (!before) arrivals[life.row.place] = &life;
    if (before && before->status == life.row.status) continue;
    if (life.row.status == Status::succeeded) successes[life.row.position] = &life;
    if (life.row.extras->kept->reserved) world_.saw(Sight::message_reserved);
    if (died_of_a_cycle(life)) victims.push_back(&life);
  }
  for (const auto& arrival : arrivals) check_arrival(*arrival.second);
  for (const auto& success : successes) check_success(chapter, *success.second);
  for (const Life* victim : victims) check_cycle(*victim);
  for (const Wallet& wallet : touched) {
    require(stored_balance(chapter.state, wallet) == accounts_.at(wallet).balance,
            "the state of wallet {} is not that of its last accepted finish", wallet.key);
  }
}

void WalletRules::audit() const {
  std::map<Wallet, std::int64_t> gains;
  for (const Life& life : chronicle_.lives()) {
    if (!is_for_a_wallet(life)) continue;
    const Payment& payment = payment_in(life.body);
    if (life.row.status != Status::succeeded) {
      require_of(life, !payment.from || died_of_a_cycle(life), "was never applied");
      require_of(life, !life.removed || is_of_a_timer(life), "is lost");
    } else if (payment.from) {
      gains[wallet_of(life)] += payment.cents;
      gains[*payment.from] -= payment.cents;
    }
  }
  // The gains add up to nothing, so the total is exact too.
  for (const auto& [wallet, account] : accounts_) {
    const std::int64_t cents = stored_balance(chronicle_.state(account.shard), wallet).cents;
    const std::int64_t owed = Balance{}.cents + gains[wallet];
    require(cents == owed, "wallet {} has {} cents, and should have {}", wallet.key, cents, owed);
    require(account.alarm.empty(), "the timer of wallet {} never fired", wallet.key);
  }
}

void WalletRules::check_arrival(const Life& life) {
  require_of(life, arrived_.emplace(life.body, world_.now()).second, "has arrived twice");
  const Payment& payment = payment_in(life.body);
  if (payment.from && !has_had_a_message(life.queue)) world_.saw(Sight::spread_by_letter);
  Account& account = accounts_[wallet_of(life)];
  account.shard = life.row.id.shard;
  if (is_alarm(life)) {
    require_of(life, life.body == account.alarm && account.due <= life.arrived,
               "comes of a timer that is not due");
  }
  if (!payment.from) return;
  require_of(life,
             std::exchange(account.heard[*payment.from], payment.sequence) <= payment.sequence,
             "has been overtaken by a later message of its sender");
}

void WalletRules::check_success(const Chapter& chapter, const Life& life) {
  Account& account = accounts_.at(wallet_of(life));
  const Fence fence = life.row.lease.fence;
  const Handling& handling = handlings_.at({life.row.id, fence});
  require_of(life, handling.before == account.balance,
             "was applied to a state that its wallet did not have");
  account.balance = handling.after;
  if (std::exchange(account.fence, fence) == fence) world_.saw(Sight::run_continued);
  if (life.row.extras->parent) world_.saw(Sight::ask_answered);
  if (is_alarm(life)) {
    require_of(life, std::exchange(account.alarm, {}) == life.body,
               "has run although its timer was replaced or cancelled");
    world_.saw(Sight::timer_handled);
  }
  if (!handling.alarm) return;
  account.alarm = handling.alarm->body;
  account.due = chapter.now().elapsed + handling.alarm->delay;
}

/// Another ask may have broken the cycle while this one's probe was going round.
void WalletRules::check_cycle(const Life& ask) {
  require_of(ask, closes_a_cycle(ask) || cycle_broken_ >= arrived_.at(ask.body),
             "has died of a cycle that was not there");
  cycle_broken_ = world_.now();
  world_.saw(Sight::cycle_broken);
}

/// A handler has one ask at a time, so there is one way to follow.
bool WalletRules::closes_a_cycle(const Life& ask) const {
  const Life* at = &ask;
  for (std::size_t hops = 0; at != nullptr && hops <= accounts_.size(); ++hops) {
    const auto holder = std::ranges::find_if(chronicle_.lives(), [&](const Life& life) {
      return life.open() && !life.row.extras->behind_key && wallet_of(life) == wallet_of(*at);
    });
    if (holder == chronicle_.lives().end()) break;
    if (holder->row.id == ask.row.extras->parent->id) return true;
    const auto next = std::ranges::find_if(holder->offspring, [](const Life* other) {
      return other->open() || died_of_a_cycle(*other);
    });
    at = next != holder->offspring.end() ? *next : nullptr;
  }
  return false;
}

}  // namespace muster::simulation
