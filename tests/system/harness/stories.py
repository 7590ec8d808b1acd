"""Scenarios that are written as data, and the stories in them: lines that name methods."""

import re
import shlex
import tomllib


def tables(path, keys, players):
    """Gives (title, table, the players that it leaves out) for each scenario of a TOML file.

    A table with `for` comes once for each of those words, which replaces `$case` in its texts.
    """
    found = tomllib.loads(path.read_text())
    for_all = found.pop("except", {})
    for title, table in found.items():
        assert set(table) <= {*keys, "except", "for"}, title
        left_out = for_all | table.get("except", {})
        assert set(left_out) < set(players) and all(left_out.values()), title
        for case in table.get("for", [""]):
            texts = {key: value.replace("$case", case)
                     for key, value in table.items() if isinstance(value, str)}
            yield title.replace("$case", case), table | texts, set(left_out)


def outline(text):
    """A (words, the lines indented below) for each line."""
    top = []
    blocks = [(-1, top)]
    for line in text.splitlines():
        if words := shlex.split(line, comments=True):
            indent = len(line) - len(line.lstrip())
            while indent <= blocks[-1][0]:
                blocks.pop()
            blocks[-1][1].append(([_expand(word) for word in words], below := []))
            blocks.append((indent, below))
    return top


def _expand(word):
    return re.sub(r"\{(\w)\*(\d+)\}", lambda found: found[1] * int(found[2]), word)


def turn(lines, variable, number):
    return [([word.replace(f"${variable}", str(number)) for word in words],
             turn(below, variable, number)) for words, below in lines]


def story(lines):
    """The words of each line of an outline, with every `repeat` written out."""
    told = []
    for words, below in lines:
        if words[0] == "repeat":
            for number in range(int(words[1])):
                told += story(turn(below, "i", number))
        else:
            told.append(words)
    return told


def play(stage, lines):
    """Calls the method that each line names. Words such as `attempts=1` are its options."""
    __tracebackhide__ = True
    for name, *rest in lines:
        options = dict(word.split("=", 1) for word in rest if re.match(r"[\w/.-]+=", word))
        arguments = [word for word in rest if not re.match(r"[\w/.-]+=", word)]
        try:
            getattr(stage, name)(*arguments, **options)
        except Exception as error:
            error.add_note(f"at: {' '.join([name, *rest])[:200]}\n{stage.report()}")
            raise


def within(count, bound):
    """`bound` is a number, or such as `1..3`."""
    low, _, high = bound.partition("..")
    return int(low) <= count <= int(high or low)
