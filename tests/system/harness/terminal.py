"""Terminals to run a program in: a bare one that records bytes, and tmux, which has a screen."""

import contextlib
import os
import pty
import termios
import threading

from .waiting import eventually


class Pty:
    """`Pty(spawn, *command, streams=…)` runs a command with those streams on a new terminal."""

    def __init__(self, spawn, *command, streams=("stdin", "stdout", "stderr"), env=None):
        self.output = b""
        self._master, self._slave = pty.openpty()
        self.first_mode = self.mode
        self.process = spawn(*command, env={"TERM": "xterm"} | (env or {}),
                             **dict.fromkeys(streams, self._slave))
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def mode(self):
        return termios.tcgetattr(self._slave)

    def type(self, keys):
        os.write(self._master, keys)

    def finish(self):
        """Waits for the end, and returns the exit code and the mode that it left."""
        code, mode = self.process.wait(), self.mode
        os.close(self._slave)
        self._reader.join()
        os.close(self._master)
        return code, mode

    def _read(self):
        with contextlib.suppress(OSError):
            while data := os.read(self._master, 65536):
                self.output += data


class Tmux:
    """A tmux server of its own, with one window that runs a shell command."""

    def __init__(self, processes, folder, command, env):
        self._run = lambda *words: processes.run(
            "tmux", "-u", "-f", os.devnull, "-S", "tmux", *words, cwd=folder, env=env)
        # In the foreground it is one of the test's processes, and ends with them.
        processes.spawn("tmux", "-D", "-f", os.devnull, "-S", "tmux", cwd=folder,
                        env=env | {"SHELL": "/bin/sh", "LC_ALL": "C.UTF-8"})
        eventually(lambda: self._run("-N", "list-buffers"), "tmux to start")
        self._run("new-session", "-d", "-x", 100, "-y", 30, command)

    @property
    def screen(self):
        return self._run("capture-pane", "-p").stdout

    def shows(self, text):
        """Waits for the text, and returns the screen that has it."""
        def look():
            screen = self.screen
            assert text in screen, screen
            return screen

        return eventually(look, repr(text))

    def type(self, keys):
        self._run("send-keys", "-l", keys)

    def resize(self, columns, rows):
        self._run("resize-window", "-x", columns, "-y", rows)
