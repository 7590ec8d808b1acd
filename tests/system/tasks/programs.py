"""Writes a program into a task's folder, where the workers of every language find it.

A job's body is the path of its program, without the ending: `.json` for the interpreters, and `.sh`
for the shell. Children and undos get programs of their own in the same folder.
"""

import itertools
import json

from . import shell


class Programs:
    def __init__(self, folder, queue):
        """Children and undos go to `queue`."""
        self._folder, self._queue = folder, queue
        self._numbers = itertools.count()

    def write(self, block):
        """Returns the body of a job that runs this block."""
        path = self._folder / f"program-{next(self._numbers)}"
        block = self._link(block)
        path.with_suffix(".json").write_text(
            json.dumps({"folder": str(self._folder), "queue": self._queue, "body": block}))
        path.with_suffix(".sh").write_text(shell.translate(block, self._folder, self._queue))
        return str(path)

    def _link(self, block):
        return [self._link_node(dict(node)) for node in block]

    def _link_node(self, node):
        op = node["op"]
        if op in ("submit", "send", "follow", "value"):
            node["name"] = f"{self._folder.name}.{node['name']}"  # The queue is shared.
        if op == "undo" or "undo" in node:
            node["undo"] = self.write([{"op": "note", "text": f"undid {node['name']}", "body": []}])
        if op in ("spawn", "submit"):
            node["program"] = self.write(node.pop("body"))
        elif op in ("spawn_many", "map"):
            node["programs"] = [self.write(turn) for turn in node.pop("turns")]
        for part in {"body", "catch"} & set(node):
            node[part] = self._link(node[part])
        if "turns" in node:
            node["turns"] = [self._link(turn) for turn in node["turns"]]
        return node
