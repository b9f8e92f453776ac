"""Mark what a render does not settle: text that a chart generates anew each time, and unknown values.

Nothing in a chart says which those are. So it is rendered again, and what differs is marked.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any

from gitops.unknown import UNKNOWN

GENERATED = "(generated at each render)"
_GAP = r"""[\s"',;@/?&=.:_-]"""
_WORDS = re.compile(rf"(?:(?!{_GAP}).)+|.", re.DOTALL)
_PEM = re.compile(r"-----BEGIN .*?-----END [A-Z ]+-----", re.DOTALL)


def marked(first: Any, second: Any, mark: str) -> Any:
    """The first, with `mark` wherever the second differs."""
    if first in (second, GENERATED):
        return first
    if isinstance(first, dict) and isinstance(second, dict) and len(first) == len(second):
        if first.keys() == second.keys():
            return {key: marked(first[key], second[key], mark) for key in first}
        return {key if key in second else mark: marked(e, second.get(key), mark) for key, e in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [marked(*pair, mark) for pair in zip(first, second, strict=True)]
    if isinstance(first, str) and isinstance(second, str):
        ours, theirs = _without_blocks(first, second, mark), _without_blocks(second, first, mark)
        text = "\n".join(_marked_lines(ours.split("\n"), theirs.split("\n"), mark))
        return re.sub(rf"{re.escape(mark)}(?:{_GAP}*{re.escape(mark)})+", mark, text)
    return mark


def _without_blocks(text: str, other: str, mark: str) -> str:
    """Two certificates have some lines in common by chance, so each counts as a whole."""
    return _PEM.sub(lambda block: block[0] if block[0] in other else mark, text)


def _marked_lines(first: Sequence[str], second: Sequence[str], mark: str) -> list[str]:
    """Word by word, so that a real change beside a generated one still shows."""
    lines: list[str] = []
    for tag, start, end, other_start, other_end in SequenceMatcher(None, first, second).get_opcodes():
        ours, theirs = first[start:end], second[other_start:other_end]
        if tag == "equal" or len(ours) == len(theirs):
            lines += [_marked_words(*pair, mark) for pair in zip(ours, theirs, strict=True)]
        else:
            lines += ours if any(GENERATED in each for each in ours) else [mark]
    return lines


def _marked_words(first: str, second: str, mark: str) -> str:
    if first == second or UNKNOWN in first or GENERATED in first:
        return first
    ours, theirs = _WORDS.findall(first), _WORDS.findall(second)
    if len(ours) != len(theirs):
        start = _in_common(ours, theirs)
        end = _in_common(ours[start:][::-1], theirs[start:][::-1])
        return "".join([*ours[:start], mark, *ours[len(ours) - end :]])
    return "".join(one if one == other else mark for one, other in zip(ours, theirs, strict=True))


def _in_common(first: Sequence[str], second: Sequence[str]) -> int:
    """How many words both start with."""
    return sum(takewhile(bool, map(str.__eq__, first, second)))
