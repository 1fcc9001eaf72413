"""How a class is stored, and the records that a linear model needs. `schema` has the others."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fairdial.errors import InputError
from fairdial.learners.linear.model import LinearModel
from fairdial.tables.encoder import Feature, TrainingProfile


@dataclass(frozen=True)
class Record:
    kind: type[Any]
    fields: str
    check: Callable[[Any], None] = lambda part: None
    """Raises ValueError if a part that was read cannot be used safely."""

    @cached_property
    def attributes(self) -> dict[str, str]:
        """By stored name."""
        pairs = (field.partition("=") for field in self.fields.split())
        return {stored: attribute or stored for stored, _, attribute in pairs}

    def stored_name(self, attribute: str) -> str:
        for stored, own in self.attributes.items():
            if own == attribute:
                return stored
        raise InputError(f"{self.kind.__name__}.{attribute} has no place in a model file.")

    def build(self, fields: Mapping[str, Any]) -> Any:
        """The object that has these stored fields, checked."""
        values = {self.attributes[name]: value for name, value in fields.items()}
        arguments = {
            x.name: values.pop(x.name) for x in dataclasses.fields(self.kind) if x.name in values
        }
        built = self.kind(**arguments)
        vars(built).update(values)
        self.check(built)
        return built


def _check_feature(feature: Feature) -> None:
    if feature.kind != "category" and feature.levels:
        raise ValueError("a numeric column has levels")


LINEAR_PARTS = {
    "LinearModel": Record(LinearModel, "intercept centres effects"),
    "Feature": Record(Feature, "name kind levels usual=profile", _check_feature),
    "Usual": Record(TrainingProfile, "filled flags size bounds span"),
}
