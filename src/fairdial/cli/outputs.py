"""Where a command's results go, and the checks made on those places before any work."""

import json
import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fairdial.cli.messages import say, with_options
from fairdial.errors import InputError, quoted
from fairdial.notes import note, ordered_notes


@dataclass(frozen=True)
class Outputs:
    """The options that say what to print and write."""

    json: bool = False
    html: str | None = None
    tables: str | None = None
    save: str | None = None
    output: str | None = None
    title: str | None = None
    source: str | None = None
    exclusions: str | None = None
    date: str | None = None
    show_small: bool = False

    def check(self, inputs: Iterable[str] = ()) -> None:
        """Refuse an output that cannot be written, or that would replace an input or another."""
        for name in ("title", "source", "date", "exclusions"):
            if getattr(self, name) is not None and self.html is None:
                raise InputError(f"{name}= is for the report. Give html= too, or leave it out.")
        files = {name: getattr(self, name) for name in ("html", "save", "output")}
        files = {name: path for name, path in files.items() if path is not None}
        if not files and self.tables is None:
            return
        held = _identities(inputs)
        taken: dict[Path, str] = {}
        for name, path in files.items():
            target = Path(path).resolve()
            if target.exists() and not target.is_file():
                raise InputError(f"{name}={quoted(path)} is not a file. Give a file's name.")
            _refuse_input(name, target, held)
            _require_writable(name, path, target.parent)
            if (other := taken.setdefault(target, name)) != name:
                raise InputError(f"{name}= and {other}= are the same file. Give each its own.")
        if self.tables is not None:
            folder = Path(self.tables).resolve()
            nearest = next(place for place in (folder, *folder.parents) if place.exists())
            _require_writable("tables", self.tables, nearest)
            for path in folder.glob("*.csv"):
                if _names_a_table(path.stem):
                    _refuse_input("tables", path, held)

    def write_and_print(self, result: Any, facts: Mapping[str, str] | None = None) -> None:
        """Write the files, then print the result. The page shows the `facts` under its title."""
        if self.html is not None:
            from fairdial.report.render.page import stated, to_html

            own = {**(facts or {}), **stated(self.source, self.date, self.exclusions)}
            to_html(_reworded(result), self.html, self.title, own, self.show_small)
        if self.tables is not None:
            from fairdial.report.tables import write_tables

            write_tables(result, self.tables)
        if self.json:
            print_json(result.to_dict())
        else:
            from fairdial.report.render.terminal import show

            show(_reworded(result))

    def save_model(self, model: Any) -> None:
        from fairdial.model_files.saving import write_model

        assert self.save is not None
        disclosures = write_model(model, self.save)
        say(f"Saved the model as {quoted(self.save)}.")
        for disclosure in disclosures:
            say(disclosure)


def print_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def _reworded(result: Any) -> Any:
    """The result with its notes naming options, not Python's arguments."""
    own = vars(result)
    changes: dict[str, Any] = {}
    if "notes" in own:
        changes["notes"] = [
            note(with_options(x), x.code, x.groups) for x in ordered_notes(own["notes"])
        ]
    if "reason" in own:
        changes["reason"] = with_options(own["reason"])
    return replace(result, **changes) if changes else result


def _identities(inputs: Iterable[str]) -> list[os.stat_result]:
    from fairdial.files.formats.opening import STANDARD_INPUT, files_of

    found = []
    for path in inputs:
        # What cannot be looked at is reported when it is read.
        with suppress(OSError):
            if path == STANDARD_INPUT:
                found.append(os.fstat(sys.stdin.fileno()))
            else:
                found += [file.stat() for file in files_of(path)]
    return found


def _refuse_input(name: str, target: Path, inputs: list[os.stat_result]) -> None:
    if target.exists() and any(os.path.samestat(target.stat(), held) for held in inputs):
        raise InputError(
            f"{name}= would write over the input {quoted(target.name)}. Choose another name."
        )


def _require_writable(name: str, path: str, folder: Path) -> None:
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(
            f"Cannot write {name}={quoted(path)}: {error.strerror}. "
            "Choose a folder that exists and can be written to."
        ) from error


def _names_a_table(stem: str) -> bool:
    from fairdial.results import audit, comparison, drivers, proxies, subgroups, tradeoff

    kinds: list[Any] = [audit.Audit, comparison.Comparison, drivers.Drivers, proxies.Proxies]
    kinds += [subgroups.Subgroups, tradeoff.Tradeoff]
    parts = {x for kind in kinds for x in kind._parts}
    return stem.lower() in parts or set(stem.lower().split("_")) <= parts
