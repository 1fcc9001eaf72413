"""The options that a command was given, on their way to the library."""

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING, Any

from fairdial.cli import values
from fairdial.errors import InputError

if TYPE_CHECKING:
    from fairdial.files.reader import File


class Arguments:
    """A command's options by name, without those that were not given."""

    def __init__(self, options: dict[str, Any]) -> None:
        self.left = {name: value for name, value in options.items() if value is not None}
        """Those that `take` has not taken: the library call's own."""
        self._all = dict(self.left)

    def __getitem__(self, name: str) -> Any:
        """An option's value, taken or not; None if it was not given."""
        return self._all.get(name)

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self._all[name] for name in names if name in self._all}

    def take(self, *names: str) -> dict[str, Any]:
        return {name: self.left.pop(name) for name in names if name in self.left}

    def take_as[T](self, kind: type[T]) -> T:
        """A dataclass, from the options named as its fields."""
        return kind(**self.take(*(field.name for field in fields(kind))))  # type: ignore[arg-type]

    def parse(self, **parsers: Callable[[Any], Any]) -> None:
        """Replace the text of these options, where given, by what it stands for."""
        self.left |= {name: parse(self[name]) for name, parse in parsers.items() if self[name]}

    def take_sensitive(self, needed: bool = True) -> list[str]:
        """Make `sensitive` the library's argument, and return the attributes' names."""
        own, names = self.take("group_probability", "group_name"), list(self["sensitive"] or [])
        if "group_probability" in own:
            from fairdial.tables.probabilities import GroupProbabilities

            columns = values.pairs("group_probability", own["group_probability"], "GROUP=COLUMN")
            found = GroupProbabilities(columns, own.get("group_name", GroupProbabilities.name))
            self.left["sensitive"] = [found, *names]
            self._all["group_probability"] = list(columns.values())
            return [found.name, *names]
        if own:
            raise InputError(
                "group_name= names the attribute of group_probability=. Give that too."
            )
        if needed and not names:
            raise InputError(
                "sensitive= is needed. Name the column that holds the groups or, if only their "
                "probabilities are known, give group_probability=."
            )
        return names

    def take_file(self) -> File:
        from fairdial.files.reader import File

        self.left["header"] = not self.left.pop("no_header", False)
        return self.take_as(File)

    def read(self, file: File) -> Any:
        """The table that a model is fitted to: all of it, unless the features are named."""
        roles = (
            "sensitive",
            "group_probability",
            "outcome",
            "features",
            "proxies",
            "given",
            "person",
        )
        self.left |= self.pick("categorical")
        return file.read(
            self.pick(*roles, "weight", "sample_weight"), others="features" not in self._all
        )

    def load_estimators(self) -> None:
        """Replace the paths in `estimator` and `challengers` by the models in those files."""
        trusted = self.take("trust").get("trust", [])
        if "estimator" in self.left or "challengers" in self.left:
            from fairdial.model_files.saving import load_model

            load = partial(load_model, trusted=trusted)
            self.left |= {"estimator": load(self["estimator"])} if self["estimator"] else {}
            if paths := self.left.get("challengers"):
                self.left["challengers"] = {name: load(path) for name, path in paths.items()}
