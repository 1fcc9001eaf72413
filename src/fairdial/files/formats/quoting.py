"""A CSV file in blocks that end between rows, and whose quotes are in order.

Arrow would let a quote that is left open swallow the rows after it, in silence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from fairdial.files.formats.text import TextFile

_LONGEST_CELL = 2**26
_OPENED = '"[^"]*+(?:""[^"]*+)*+'


@dataclass(frozen=True)
class Block:
    text: bytes | None
    """None stands for a row whose quotes are out of order."""
    last: bool = False


class _Quotes:
    def __init__(self, delimiter: str) -> None:
        mark, gap = re.escape(delimiter), "" if delimiter == " " else " *+"
        cell = f'{gap}(?:{_OPENED}"{gap}|[^"{mark}\\r\\n ][^{mark}\\r\\n]*+|)'
        cells = f"(?:{cell}{mark})*+"
        self._rows = f"(?:{cells}{cell}(?:\\r\\n|\\r|\\n))*+"
        self._unfinished = f"{cells}{gap}{_OPENED}"
        self._spaced = f'(^|[{mark}\\r\\n]){gap}({_OPENED}")'

    def sound_part(self, text: bytes) -> int:
        """The length of the whole rows at the start."""
        if b'"' not in text:
            return len(text)
        # Arrow's patterns are many times as fast as Python's, but cannot say where a match ends.
        if pc.match_substring_regex(_boxed(text), _for_arrow(f"^{self._rows}$"))[0].as_py():
            return len(text)
        found = re.match(self._rows.encode(), text)
        return found.end() if found else 0

    def may_go_on(self, rest: bytes) -> bool:
        return len(rest) < _LONGEST_CELL and bool(re.fullmatch(self._unfinished.encode(), rest))

    def unspaced(self, text: bytes) -> bytes:
        """Without the spaces before an opening quote, after which Arrow would not see one."""
        if b'"' not in text or b' "' not in text:
            return text
        found = pc.replace_substring_regex(_boxed(text), _for_arrow(self._spaced), r"\1\2")
        return found[0].as_py()


def _boxed(text: bytes) -> pa.Array:
    return pa.array([text], pa.large_binary())


def _for_arrow(pattern: str) -> str:
    """Its patterns never backtrack, and have no way of saying so."""
    return pattern.replace("*+", "*")


def whole_rows(file: TextFile, delimiter: str, size: int) -> Iterator[Block]:
    """Blocks of about `size` bytes. The last is no shorter, so that it holds the closing rows."""
    quotes, rest = _Quotes(delimiter), b""
    with file.open() as stream:

        def read() -> bytes:
            return (stream.read(max(size, len(rest))) + stream.readline()).encode()

        following = read()
        while following:
            text, following = rest + following, read()
            if len(following) < size:
                text, following = text + following, b""
                text += b"" if text.endswith((b"\n", b"\r")) else b"\n"
            end = quotes.sound_part(text)
            text, rest = text[:end], text[end:]
            if text:
                yield Block(quotes.unspaced(text), last=not following and not rest)
            if rest and not (following and quotes.may_go_on(rest)):
                yield Block(None)
                return
