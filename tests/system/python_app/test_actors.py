"""Actors as classes, in a sandbox and beside those of C++."""

import types
from dataclasses import dataclass, field
from decimal import Decimal

import pytest

import muster
from harness import eventually, program

PATIENCE = 60


@dataclass
class Balance:
    euros: Decimal = Decimal(0)


@pytest.fixture
def Wallet(app):
    @app.actor(name="wallets", attempts=1)
    class Wallet(muster.DurableActor[Balance]):
        @muster.message
        def deposit(self, euros: Decimal) -> Decimal:
            self.state.euros += euros
            return self.state.euros

        @muster.message
        def pay(self, to: str, euros: Decimal):
            Wallet(to).deposit.tell(euros)
            self.state.euros -= euros
            if self.state.euros < 0:
                raise ValueError("overdrawn")

        @muster.message
        def ask_twice(self, other: str) -> list[Decimal]:
            deposit = Wallet(other).deposit
            euros = self.job.step("rate", lambda _: Decimal(1))
            return [deposit.ask(euros), deposit.as_step("again").ask(euros)]

        @muster.message
        def close_in(self, seconds: int | None):
            if seconds:
                self.close.set_timer("close", seconds)
            else:
                self.cancel_timer("close")

        @muster.message
        def close(self):
            self.forget()

    return Wallet


def test_a_tell_and_the_state_are_stored_with_success_or_not_at_all(app, Wallet, muster_sandbox):
    sandbox = muster_sandbox(app)
    ada, bob = Wallet("ada"), Wallet("bob")
    app.add_many(ada.deposit.prepare(Decimal("2.50")) for _ in range(2))
    ada.pay.tell("bob", Decimal(1))
    with pytest.raises(muster.AskFailed, match="overdrawn"):
        ada.pay.ask("bob", Decimal(9))
    sandbox.drain()
    assert (ada.read_state(), bob.read_state()) == (Balance(Decimal(4)), Balance(Decimal(1)))
    assert ada.ask_twice.ask("bob") == [2, 3]
    with pytest.raises(TimeoutError):
        ada.deposit.using(delay=60).within(0.01).ask(Decimal(1))


def test_timers_fire_unless_cancelled_and_a_blank_actor_is_not_stored(app, Wallet, muster_sandbox):
    sandbox = muster_sandbox(app)
    for key in ("ada", "bob"):
        Wallet(key).deposit.tell(Decimal(1))
        Wallet(key).close_in.tell(3600)
    Wallet("bob").close_in.tell(None)
    Wallet("eve").deposit.tell(Decimal(0))
    sandbox.advance(3599)
    assert Wallet("ada").read_state().euros == 1
    sandbox.advance(1)
    assert [each["key"] for each in app.client.actors("wallets")] == [b"bob"]
    assert Wallet("ada").read_state() == Balance()


def test_a_strange_message_is_dead_and_a_strange_state_parks(app, Wallet, muster_sandbox):
    sandbox = muster_sandbox(app)
    raw = app.client.actor("wallets", "ada")
    with pytest.raises(muster.AskFailed, match="one of ask_twice, close, close_in, deposit, pay"):
        raw.ask({"rob": {}})
    raw.set({"euros": []})
    [handle] = app.add_many([Wallet("ada").deposit.prepare(Decimal(1))])
    sandbox.drain()
    assert handle.show().status == "waiting" and "wallets: euros: expected" in handle.show().error
    raw.set({"euros": 2})
    assert handle.result(PATIENCE) == 3


@pytest.mark.asyncio
async def test_an_async_actor_asks_and_is_asked(app, Wallet, muster_sandbox):
    @app.actor
    class Till(muster.DurableActor[dict[str, int]]):
        @muster.message
        async def sell(self, item: str, /) -> Decimal:
            self.state[item] = self.state.get(item, 0) + await self.async_job.step("n", lambda _: 1)
            await Wallet("tax").deposit.tell_async(Decimal(1))
            return await Wallet("shop").deposit.ask_async(Decimal(5))

    sandbox = muster_sandbox(app)
    await Till("1").sell.tell_async("tea")
    assert await Till("1").sell.ask_async("tea") == 10
    await sandbox.drain_async()
    assert await Till("1").read_state_async() == {"tea": 2}
    assert (await Wallet("tax").read_state_async()).euros == 2


def test_a_message_is_a_method_only_of_an_actor_with_a_state(Wallet):
    assert Wallet("ada", state=Balance(Decimal(1))).deposit(Decimal(2)) == 3
    for mistake, error in [(lambda: Wallet("ada").deposit(1), "only stands for the actor"),
                           (lambda: Wallet("ada").state, "read_state"),
                           (lambda: Wallet.deposit.tell(1), r"Wallet\(key\).deposit"),
                           (lambda: Wallet(7), "a string, not int")]:
        with pytest.raises((RuntimeError, TypeError), match=error):
            mistake()


def test_a_wrong_class_is_refused_where_it_is_declared(app):
    @dataclass
    class Needy:
        n: int

    async def awaited(self): ...

    def declare(base=muster.DurableActor[int], settings={}, **methods):
        body = {name: muster.message(name=name[0])(each) for name, each in methods.items()}
        app.actor(**settings)(types.new_class("A", (base,), {}, lambda it: it.update(body)))

    def plain(self): ...

    for mistake, error in [
        ({}, "has no method"), ({"a": plain, "b": awaited}, "all async, or all plain"),
        ({"a": plain, "ab": awaited}, "two messages named 'a'"), ({"forget": plain}, "hides"),
        ({"a": plain, "base": muster.DurableActor}, "must name its state"),
        ({"a": plain, "base": muster.DurableActor[Needy]}, "a default for each field"),
        ({"a": plain, "base": object}, "derives"),
        ({"a": plain, "settings": {"concurrency": 1}}, "cannot have 'concurrency'"),
    ]:
        with pytest.raises(TypeError, match=error):
            declare(**mistake)


@dataclass
class Account:
    cents: int = 0
    sent: dict[str, int] = field(default_factory=dict)


def test_python_calls_an_actor_of_cpp(cluster, processes):
    node = cluster.nodes[0]
    processes.spawn(program("wallet-worker"), node.cluster_address)
    app = muster.App(node.address)

    @app.actor(name="wallets", external=True)
    class Wallet(muster.DurableActor[Account]):
        @muster.message(name="Transfer")
        def transfer(self, to: str, cents: int, audited: bool) -> None: ...

        @muster.message(name="Look")
        def look(self) -> int: ...

    assert Wallet("ada").transfer.within(PATIENCE).ask("bob", 5, audited=True) is None
    assert Wallet("ada").read_state() == Account(-5, {"bob": 1})
    eventually(lambda: Wallet("bob").look.ask() == 5)
