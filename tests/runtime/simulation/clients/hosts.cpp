#include "tests/runtime/simulation/clients/hosts.hpp"

#include <memory>

#include "tests/runtime/simulation/rules/ledger.hpp"

namespace muster::simulation {
namespace {

class Host : public std::enable_shared_from_this<Host> {
 public:
  Host(Bank& bank, Node& node) : bank_(bank), node_(node) {}

  void attend() {
    later(office_.working() ? 8s : 1s, [](Host& host) {
      if (host.office_.phase > Office::Phase::working) return;
      for (const std::string& queue : host.queues())
        host.ask(HostActors{queue, host.keeper_, {}, 1min, host.world_.one_in(8)});
      host.attend();
    });
  }

  void fetch() {
    later(world_.one_in(4) ? 600ms : 5ms, [](Host& host) {
      if (host.office_.phase == Office::Phase::closed) return;
      const Lease lease{.queues = host.queues(),
                        .count = 3,
                        .duration = lease_time,
                        .with_record = WithRecord{host.keeper_},
                        .with_state = WithState{host.world_.pick<std::uint32_t>({1, 3, 9, 9})}};
      if (lease.queues.empty()) return host.fetch();
      host.ask(Fetch{lease, 2s}, [](Host& host, const Reply& reply) {
        host.fetch();
        if (!failed(reply)) host.share_out(std::get<Leased>(reply).grants);
      });
    });
  }

 private:
  /// Too long for a message to lapse ten times while the faults last.
  static constexpr Millis lease_time{2'000};

  /// What is left of a run.
  struct Mailbox {
    std::deque<Grant> grants;
    Balance balance;  ///< As it will be if every finish so far is accepted.

    [[nodiscard]] const Grant& first() const { return grants.front(); }
    [[nodiscard]] Wallet wallet() const { return {first().queue, first().scheduling->key}; }
  };
  using Then = std::function<void(Host&, const Reply&)>;

  [[nodiscard]] std::vector<std::string> queues() const {
    return node_.level() >= 3 ? bank_.open_queues() : std::vector<std::string>{};
  }

  void later(Micros longest, const std::function<void(Host&)>& act) {
    node_.tenant().after(world_.between(0ms, longest),
                         [self = shared_from_this(), act] { act(*self); });
  }

  void ask(Operation operation, const Then& then = {}) {
    if (office_.phase == Office::Phase::closed) return;
    office_.caller.ask(node_, std::move(operation),
                       {ErrorCode::stale, ErrorCode::cancelled, ErrorCode::no_job,
                        ErrorCode::suspended, ErrorCode::no_space},
                       [self = shared_from_this(), then](const Reply& reply) {
                         if (then) then(*self, reply);
                       });
  }

  void share_out(const std::vector<Grant>& grants) {
    std::vector<Mailbox> runs;
    std::map<std::string, std::size_t> latest;  // By queue.
    for (const Grant& grant : grants) {
      if (!grant.state->follows) {
        latest[grant.queue] = runs.size();
        runs.emplace_back();
      }
      runs.at(latest.at(grant.queue)).grants.push_back(grant);
    }
    for (Mailbox& run : runs) activate(std::move(run));
  }

  void activate(Mailbox run) {
    const GrantedState& state = *run.first().state;
    const auto& [version, kept] = kept_[run.wallet()];
    if (state.withheld) world_.saw(Sight::state_withheld);
    if (!state.withheld || version == state.version) {
      run.balance = state.withheld ? kept : Balance::read(state.value);
      return handle(run);
    }
    ask(GetState{run.wallet().queue, run.wallet().key},
        [run](Host& host, const Reply& reply) mutable {
          if (failed(reply)) return;
          run.balance = Balance::read(std::get<StepValue>(reply).bytes);
          host.handle(run);
        });
  }

  void handle(const Mailbox& run) {
    const bool stalls = office_.working() && world_.one_in(30);
    later(stalls ? 2 * lease_time : world_.pick<Micros>({0ms, 3ms, 20ms}), [run](Host& host) {
      const Grant& grant = run.first();
      const std::vector<Payment::Leg>& onward = host.rules_.payment_in(grant.body).onward;
      if (host.office_.working() && host.world_.one_in(20))
        return grant.attempt < 3 ? host.ask(Fail{grant.token(), "again"})
                                 : host.ask(Release{grant.token()});
      if (!onward.empty() && onward.front().asks) return host.ask_onward(run);
      host.finish(run, !onward.empty());
    });
  }

  Orders::Order& order_onward(const Mailbox& run) {
    const std::vector<Payment::Leg>& legs = rules_.payment_in(run.first().body).onward;
    return bank_.order(
        {{legs.begin() + 1, legs.end()}, legs.front().cents, run.wallet(), run.balance.messages});
  }

  void ask_onward(const Mailbox& run) {
    const JobRef token = run.first().token();
    const Wallet& to = rules_.payment_in(run.first().body).onward.front().to;
    const std::string& body = order_onward(run).body;
    // The same in each attempt. A spawn into its own mailbox would be refused outright.
    const bool maps = token.id.nonce % 3 != 0 || to == run.wallet();
    Step step{token, "ask", Spawn{Bank::message(to, body)}};
    if (maps) step.action = MapItems{.job = Bank::message(to, ""), .items = {{body}}};
    ask(step, [run, token, maps](Host& host, const Reply& asked) {
      if (failed(asked)) return host.ask(Release{token, 200ms});
      host.ask(Step{token, maps ? "ask" : "join", Join{}}, [run](Host& host, const Reply& joined) {
        if (failed(joined)) return;
        host.finish(run, std::get<Joined>(joined).children.at(0).status == Status::succeeded);
      });
    });
  }

  /// It goes on to the next message without waiting for the answer.
  void finish(Mailbox run, bool pays) {
    const Grant grant = run.first();
    const Payment& payment = rules_.payment_in(grant.body);
    Finish finish{grant.token(), signature(grant.fence)};
    Handling handling{run.balance, {run.balance.cents + payment.cents, run.balance.messages + 1}};
    if (pays) handling.after.cents -= payment.onward.front().cents;
    if (pays && !payment.onward.front().asks) {
      Orders::Order& told = order_onward(run);
      told.finish = finish.job;
      finish.follow_ups.push_back(Bank::message(payment.onward.front().to, told.body));
    }
    ActorChange& change = finish.change.edit();
    change.state = handling.after.text();
    if (world_.one_in(200)) change.state->resize(limits::record_value_bytes + 1, ' ');
    if (office_.working() && world_.one_in(6)) {
      handling.alarm = change.timers.emplace_back(bank_.standing_order(WalletRules::alarm_name));
    } else if (world_.one_in(10)) {
      change.cancelled_timers.emplace_back(WalletRules::alarm_name);
      handling.alarm.emplace();
    }
    rules_.propose(finish.job, handling);
    kept_[run.wallet()] = {{grant.id.number, grant.fence}, handling.after};
    run.balance = handling.after;
    run.grants.pop_front();
    if (!run.grants.empty()) finish.next = run.first().id;
    submit(finish);
    if (!run.grants.empty()) handle(run);
  }

  void submit(const Finish& finish) {
    ask(finish, [finish](Host& host, const Reply& reply) {
      if (timed_out(reply) && host.world_.one_in(2)) host.submit(finish);
      if (failed(reply)) return;
      const Life& life = host.office_.chronicle.at(finish.job.id);
      require_of(life, life.row.result.bytes == finish.result, "has lost its accepted result");
    });
  }

  Bank& bank_;
  Node& node_;
  Office& office_ = bank_.office();
  World& world_ = office_.world;
  WalletRules& rules_ = bank_.rules();
  std::uint64_t keeper_ = world_.draw() | 1;
  std::map<Wallet, std::pair<StateVersion, Balance>> kept_;
};

}  // namespace

void start_host(Bank& bank, Node& node) {
  if (!bank.office().menu.has(Feature::actors)) return;
  const auto host = std::make_shared<Host>(bank, node);
  host->attend();
  host->fetch();
}

}  // namespace muster::simulation
