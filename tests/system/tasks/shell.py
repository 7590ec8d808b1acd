"""Translates a program into a shell script, on the functions of interpreters/prelude.sh.

Each block becomes a function that prints its words. A scope is a prefix that is written out.
"""

import shlex
from pathlib import Path

PRELUDE = Path(__file__).parent / "interpreters/prelude.sh"


def translate(block, folder, queue):
    script = _Script(queue)
    main = script.function(block, "")
    return "\n".join([f"folder={shlex.quote(str(folder))} queue={queue}",
                      f". {shlex.quote(str(PRELUDE))}", *script.functions,
                      f'[ $# -gt 0 ] || set -- {main}', '"$@"', ""])


def _flags(node, **flags):
    """The flag of each option that the node has."""
    words = []
    for option, flag in flags.items():
        if node.get(option) is True:
            words += [flag]
        elif option in node:
            unit = "ms" if option in ("backoff", "within") else ""
            words += [flag, f"{node[option]}{unit}"]
    return words


class _Script:
    def __init__(self, queue):
        self.functions = []
        self._queue = queue

    def function(self, block, prefix):
        lines = [shlex.join(map(str, command))
                 for node in block for command in self._commands(node, prefix)]
        name = f"block_{len(self.functions)}"
        self.functions.append(f"{name}() {{\n  " + "\n  ".join(lines or [":"]) + "\n}")
        return name

    def _commands(self, node, prefix):
        name = prefix + node.get("name", "")
        child = _flags(node, attempts="--attempts", parallel="--parallel",
                       fail_fast="--fail-fast", undoable="--undoable")

        def body():
            return self.function(node["body"], prefix)

        if "undo" in node:
            yield "muster", "undo", name, self._queue, node["undo"]
        match node["op"]:
            case "undo":
                pass
            case "start" | "draw" as op:
                yield op,
            case "say":
                yield "echo", node["text"]
            case "note":
                yield "note_words", node["text"], body()
            case "hold":
                yield "hold", node["gate"]
            case "fail":
                yield "fail", node["text"], node.get("times", 1_000_000)
            case "do":
                yield body(),
            case "all" | "threads":
                yield "all", *(self.function([branch], prefix) for branch in node["body"])
            case "each":
                yield "all", *(self.function(turn, prefix) for turn in node["turns"])
            case "try":
                yield ("try", node["body"][0]["name"], body(),
                       self.function(node.get("catch", []), prefix))
            case "when":
                yield "when", node["code"], body()
            case "scope":
                yield self.function(node["body"], name + "/"),
            case "step":
                yield ("step", name, node["name"], body(),
                       *_flags(node, attempts="--attempts", backoff="--backoff"))
            case "sleep":
                yield "muster", "sleep", name, f"{node['duration']}ms"
            case "await":
                yield ("await", name, "--for", node.get("signal", node["name"]),
                       *_flags(node, within="--within"),
                       *(["--otherwise", "timeout"] if "within" in node else []))
            case "first":
                yield ("first", name, *_flags(node, child="--child", within="--within"),
                       *(word for each in node.get("signals", []) for word in ("--signal", each)))
            case "loop" | "for_each":
                yield "loop", name, *(self.function(turn, prefix) for turn in node["turns"])
            case "spawn":
                yield "quietly", "muster", "spawn", name, self._queue, node["program"], *child
            case "spawn_many":
                for index, each in enumerate(node["programs"]):
                    yield "quietly", "muster", "spawn", f"{name}/{index}", self._queue, each
            case "map":
                yield "map", "\n".join(node["programs"]), name, self._queue, *child
            case "join":
                yield "join", name, *_flags(node, any="--any")
            case "write":
                yield "muster", "write", node["stream"], node["text"]
            case "log":
                yield "log", node["text"]
            case "progress":
                yield "muster", "progress", node["text"]
            case "submit":
                yield "quietly", "muster", "add", self._queue, node["program"], "--name", name
            case "send":
                yield ("quietly", "muster", "signal", "--queue", self._queue, "--name", name,
                       node["signal"], node["text"], *_flags(node, dedup="--dedup"))
            case "follow":
                yield ("muster", "logs", "--queue", self._queue, "--name", name,
                       "--stream", node["stream"], "--follow")
            case "value":
                yield "value", name, node["step"]
            case op:
                yield "lacks", op
