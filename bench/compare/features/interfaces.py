"""Takes each interface on the tour, with a new node."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..apis import on_http_port
from ..deployment import Command, Deployment, System, deploy, run_to_end
from ..measure import Rig
from ..rounds import in_rounds
from ..tasks import PATIENCE_SECONDS, SCRIPTS, Figures, node
from ..workers import CLIENT
from .command_line import by_command_line
from .protocols import by_http, by_resp, by_sqs
from .tour import Tour, document

USES_BY_SIZE = {300: 1000, 200_000: 50}


@dataclass(frozen=True)
class Timings:
    value_bytes: int
    seconds: Figures  # By interface, in each round, by feature.


def measure(muster: System, rig: Rig, share: float) -> list[Timings]:
    """`share` scales the numbers of uses."""
    with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
        file = Path(folder) / "body.json"
        return [Timings(file.write_bytes(document(size)),
                        _tour_all(muster, rig, file, max(2, round(uses * share))))
                for size, uses in USES_BY_SIZE.items()]


def _tour_all(muster: System, rig: Rig, file: Path, times: int) -> Figures:
    def embedded() -> dict[str, float]:
        with tempfile.TemporaryDirectory(dir=rig.folder) as folder:
            return _run([rig.program("muster-features"), folder, file, times])

    def from_program(*command: str | Path) -> dict[str, float]:
        with deploy(muster, rig.folder) as deployment:
            return _run([*command, deployment.ports[0], file, times])

    def from_here(system: System, take: Callable[[Tour, Deployment], None]) -> dict[str, float]:
        with deploy(system, rig.folder) as deployment:
            take(tour := Tour(file, times), deployment)
            return tour.seconds

    http, program = on_http_port(muster, rig), rig.program("muster")
    return in_rounds(rig.rounds, {
        "C++": embedded,
        "RESP": partial(from_here, muster, lambda tour, at: by_resp(tour, at.ports[0])),
        "HTTP": partial(from_here, http, lambda tour, at: by_http(tour, at.ports[0])),
        "SQS": partial(from_here, http, lambda tour, at: by_sqs(tour, at.ports[0])),
        "`muster`": partial(from_here, muster, lambda tour, at: by_command_line(tour, program, at)),
        "Python": partial(from_program, sys.executable, "-m", f"{__package__}.python_client"),
        "TypeScript": partial(from_program, node(rig.build), SCRIPTS / "features.js"),
    })


def _run(command: Command) -> dict[str, float]:
    output = run_to_end(command, PATIENCE_SECONDS, PYTHONPATH=f"{SCRIPTS.parent}:{CLIENT}")
    seconds: dict[str, float] = json.loads(output)
    return seconds
