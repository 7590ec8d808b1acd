"""A typed durable actor: a class whose methods are its messages."""

import dataclasses
import functools
import inspect
import math
import typing
from typing import (
    TYPE_CHECKING, Any, Callable, ClassVar, Concatenate, Coroutine, Generic, ParamSpec, Self,
    TypeVar, cast, overload,
)

from ..aio.job import AsyncJob
from ..current import current_job
from ..errors import Fatal, Misfit
from ..job import Job
from ..values import Duration, Options, to_json
from .calls import Call, Using, altered
from .converters import Converter, Invalid, converter_for
from .jobs import is_async
from .running import async_job, outside_loops, plain_job, running_job
from .settings import Settings
from .signatures import Signature, checked, read_body

if TYPE_CHECKING:
    from .application import App

K = ParamSpec("K")
P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S")
F = TypeVar("F", bound=Callable[..., Any])
A = TypeVar("A", bound="DurableActor[Any]")

_ABSENT: Any = object()


class DurableActor(Generic[S]):
    """`Wallet(key)` stands for the actor of that key, and sends nothing.

    A worker makes an object for each message, and gives it the `state`. So may a unit test.
    """

    _declared: ClassVar["ActorType"]

    def __init__(self, key: str, *, state: S = _ABSENT) -> None:
        if not isinstance(key, str):
            raise TypeError(f"an actor's key is a string, not {type(key).__name__}")
        self.key, self._state = key, state
        self._is_forgotten = False

    @property
    def state(self) -> S:
        """Change it in place or assign it. It is stored together with the reply."""
        self._check_is_running()
        return self._state

    @state.setter
    def state(self, state: S) -> None:
        self._check_is_running()
        self._state = state

    @property
    def job(self) -> Job:
        """That of the plain message which is being handled, for its steps, sleeps and log."""
        if not isinstance(job := self._own_job("job"), Job):
            raise RuntimeError("in an async message, use self.async_job")
        return job

    @property
    def async_job(self) -> AsyncJob:
        if not isinstance(job := self._own_job("async_job"), AsyncJob):
            raise RuntimeError("in a plain message, use self.job")
        return job

    def forget(self) -> None:
        """Drops the stored state, and leaves the timers."""
        self.state = self._type().new_state()
        self._is_forgotten = True

    def cancel_timer(self, name: str) -> None:
        outside_loops(self._own_job("cancel_timer"), "cancel_timer").cancel_timer(name)

    def read_state(self) -> S:
        """The committed state. It does not wait for the mailbox."""
        kind = self._type()
        return cast(S, kind.load_state(kind.app.client.actor(kind.name, self.key).state()))

    async def read_state_async(self) -> S:
        kind = self._type()
        stored = await kind.app.async_client.actor(kind.name, self.key).state()
        return cast(S, kind.load_state(stored))

    def _type(self) -> "ActorType":
        if "_declared" not in vars(type(self)):
            raise TypeError(f"{type(self).__name__} lacks @app.actor")
        return self._declared

    def _check_is_running(self) -> None:
        if self._state is _ABSENT:
            raise RuntimeError(f"this {type(self).__name__} only stands for the actor; use "
                               "read_state(), or a message's tell() or ask()")

    def _own_job(self, what: str) -> Job | AsyncJob:
        job = running_job(what)
        if (job.queue, job.key) != (self._type().name, self.key):
            raise RuntimeError(f"{what} works only on the actor whose message is being handled")
        return job


class Message(Generic[P, R, F]):
    """A method of an actor, which callers give `P` and which gives them `R`."""

    using = Using(Options)

    def __init__(self, method: Callable[..., Any], name: str | None) -> None:
        self.name, self.method = name or method.__name__, method
        self._actor: DurableActor[Any] | None = None
        self._options = Options()
        self._timeout: Duration = math.inf
        self._step: str | None = None

    def __get__(self, actor: DurableActor[Any] | None, _: object = None) -> Self:
        return altered(self, _actor=actor)

    @property
    def __call__(self) -> F:
        """The method itself, which runs here and now."""
        self._to()._check_is_running()
        return cast(F, functools.partial(self.method, self._to()))

    def within(self, timeout: Duration) -> Self:
        """Its ask raises `TimeoutError` after this. The message then still waits."""
        return altered(self, _timeout=timeout)

    def as_step(self, step: str) -> Self:
        """Names its ask in a handler. A second ask of one actor needs that."""
        return altered(self, _step=step)

    def prepare(self, /, *args: P.args, **kwargs: P.kwargs) -> Call[R]:
        """A call for `add_many` or `schedule`. It sends nothing."""
        actor = self._to()
        kind = actor._type()
        signature = kind.signatures[self.name]
        return Call(kind.name, to_json({self.name: signature.dump(args, kwargs)}),
                    dataclasses.replace(self._options, key=actor.key, actor=True), signature)

    def tell(self, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Returns once it is stored. A handler's is sent with its success, or not at all."""
        app = self._to()._type().app
        with app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            if job := current_job():
                outside_loops(job, "tell").then(call.queue, call.body, call.options)
            else:
                app.client.add(call.queue, call.body, call.options)

    async def tell_async(self, /, *args: P.args, **kwargs: P.kwargs) -> None:
        if current_job():
            return self.tell(*args, **kwargs)
        app = self._to()._type().app
        with app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            await app.async_client.add(call.queue, call.body, call.options)

    def ask(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """The reply. Raises `AskFailed`. A handler's is a step, which a replay does not repeat."""
        app, key = self._to()._type().app, self._to().key
        with app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            if self._is_step():
                reply = plain_job(f"{self.name}.ask").ask(
                    call.queue, key, call.body, call.options, step=self._step)
            else:
                reply = app.client.actor(call.queue, key).ask(
                    call.body, call.options, timeout=self._timeout)
        return cast(R, call.signature.load_result(reply))

    async def ask_async(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        app, key = self._to()._type().app, self._to().key
        with app.middleware.adding([self.prepare(*args, **kwargs)]) as [call]:
            if self._is_step():
                reply = await async_job(f"{self.name}.ask").ask(
                    call.queue, key, call.body, call.options, step=self._step)
            else:
                reply = await app.async_client.actor(call.queue, key).ask(
                    call.body, call.options, timeout=self._timeout)
        return cast(R, call.signature.load_result(reply))

    def set_timer(self, name: str, delay: Duration, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """After `delay` it joins the running actor's mailbox. It replaces the timer of its name."""
        job = outside_loops(self._to()._own_job("set_timer"), "set_timer")
        job.set_timer(name, delay, self.prepare(*args, **kwargs).body)

    def _is_step(self) -> bool:
        if (job := current_job()) and self._timeout != math.inf:
            raise RuntimeError("a handler's ask has no timeout; bound it with using(ttl=...)")
        return job is not None

    def _to(self) -> DurableActor[Any]:
        if self._actor is None:
            owner = self.method.__qualname__.split(".")[-2]
            raise TypeError(f"say which actor, as in {owner}(key).{self.method.__name__}")
        return self._actor


class MessageDecorator:
    """`@muster.message`, bare or with the `name` that the message has on the wire."""

    def __init__(self, name: str | None = None) -> None:
        self._name = name

    @overload
    def __call__(  # type: ignore[misc]
        self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, R]], /,
    ) -> Message[P, R, Callable[P, Coroutine[Any, Any, R]]]: ...

    @overload
    def __call__(self, method: Callable[Concatenate[Any, P], R], /,
                 ) -> Message[P, R, Callable[P, R]]: ...

    @overload
    def __call__(self, *, name: str) -> "MessageDecorator": ...

    def __call__(self, *args: Any, name: str | None = None) -> Any:
        if not args:
            return MessageDecorator(name)
        if len(args) > 1 or not inspect.isfunction(args[0]):
            raise TypeError("write @muster.message or @muster.message(name=...) above a method")
        return Message(args[0], name or self._name)


message = MessageDecorator()


class ActorType:
    """What `@app.actor` has found in a class, and the handler that it makes of that."""

    def __init__(self, app: "App", kind: type[DurableActor[Any]], settings: Settings) -> None:
        self.app, self.name, self._class = app, settings.queue(kind.__name__), kind
        if limits := settings.limits():
            raise TypeError(f"{self.name} cannot have {limits[0]!r}: actors span all shards")
        self._methods = _methods_of(kind)
        self.signatures = {name: Signature(f"{self.name}.{name}", method, skipped=1)
                           for name, method in self._methods.items()}
        self.new_state, self._state = _state_of(kind)
        self._first_state = self._dump_state(self.new_state())
        kinds = set(map(is_async, self._methods.values()))
        if len(kinds) > 1:
            raise TypeError(f"the messages of {kind.__name__} must be all async, or all plain")
        app.registry.declare(self.name, settings, kind, is_actor=True)
        if not settings.external:
            handler: Any = self._handle_async if True in kinds else self._handle
            app.registry.handle(self.name, handler)

    def load_state(self, stored: object) -> Any:
        return self.new_state() if stored is None else \
            checked(f"the state of {self.name}", self._state.load, stored)

    def _dump_state(self, state: object) -> Any:
        return checked(f"the state of {self.name}", self._state.dump, state)

    def _handle(self, job: Job) -> bytes:
        actor, signature, reply = self._begin(job)
        return self._end(job, actor, signature, reply)

    async def _handle_async(self, job: AsyncJob) -> bytes:
        actor, signature, running = self._begin(job)
        return self._end(job, actor, signature, await running)

    def _begin(self, job: Job | AsyncJob) -> tuple[DurableActor[Any], Signature, Any]:
        body = read_body(self.name, job.body)
        if not isinstance(body, dict) or len(body) != 1 or not body.keys() <= self._methods.keys():
            raise Fatal(f'a message to {self.name} is {{"NAME": value}}, and its name is one of '
                        f"{', '.join(self._methods)}")
        if not job.key:
            raise Fatal(f"a message to {self.name} needs a key")
        [(name, value)] = body.items()
        args, kwargs = self.signatures[name].load(value)
        try:
            state = self.load_state(job.state)
        except Invalid as error:
            raise Misfit(str(error)) from None
        actor = self._class(job.key, state=state)
        return actor, self.signatures[name], self._methods[name](actor, *args, **kwargs)

    def _end(self, job: Job | AsyncJob, actor: DurableActor[Any], signature: Signature,
             reply: object) -> bytes:
        """An actor that was only asked something is not stored."""
        state = self._dump_state(actor.state)
        is_blank = (actor._is_forgotten or job.state is None) and state == self._first_state
        job.state = None if is_blank else state
        return signature.dump_result(reply)


class ActorDecorator(Generic[K]):
    """`@app.actor`, bare or with the keywords of `Settings`."""

    def __init__(self, app: "App", keywords: Callable[K, Settings],
                 settings: Settings = Settings()) -> None:
        self._app, self._keywords, self._settings = app, keywords, settings

    @overload
    def __call__(self, kind: type[A], /) -> type[A]: ...

    @overload
    def __call__(self, *args: K.args, **kwargs: K.kwargs) -> Self: ...

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not args:
            return ActorDecorator(self._app, self._keywords, self._keywords(*args, **kwargs))
        kind = args[0]
        if args[1:] or kwargs or not (isinstance(kind, type) and issubclass(kind, DurableActor)):
            raise TypeError("write @app.actor or @app.actor(name=...) above a class that derives "
                            "from muster.DurableActor[State]")
        kind._declared = ActorType(self._app, kind, self._settings)
        return kind


def _methods_of(kind: type) -> dict[str, Callable[..., Any]]:
    """By the names of their messages."""
    methods: dict[str, Callable[..., Any]] = {}
    for attribute, each in inspect.getmembers_static(kind, lambda it: isinstance(it, Message)):
        if hasattr(DurableActor, attribute) or attribute == "key":
            raise TypeError(f"{kind.__name__}.{attribute} hides that of DurableActor; rename it")
        if methods.setdefault(each.name, each.method) is not each.method:
            raise TypeError(f"{kind.__name__} has two messages named {each.name!r}")
    if not methods:
        raise TypeError(f"{kind.__name__} has no method with @muster.message")
    return methods


def _state_of(kind: type) -> tuple[Callable[[], Any], Converter]:
    """How a new actor's state is made, and how any is stored."""
    states = [typing.get_args(base)[0] for each in kind.__mro__
              for base in vars(each).get("__orig_bases__", ())
              if typing.get_origin(base) is DurableActor]
    if not states:
        raise TypeError(f"{kind.__name__} must name its state, as in muster.DurableActor[Balance]")
    try:
        converter = converter_for(states[0])
        converter.dump(states[0]())
    except (TypeError, ValueError) as error:
        raise TypeError(f"the state of {kind.__name__} needs a default for each field, and must "
                        f"suit JSON: {error}") from None
    return states[0], converter
