"""Another library's estimator, stored by skops, with any of our own objects that it holds.

skops would name those by their modules and attributes. They get the schema's names instead, so that
a pipeline with a remedy in it opens like the remedy alone.
"""

import io
import json
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, ClassVar

from fairdial.errors import InputError, ModelFileError
from fairdial.model_files import migrations
from fairdial.model_files.archive import FORMAT
from fairdial.model_files.schema import records

_TREE = "schema.json"


class _Placeholder:
    """skops makes one of these for a record, and it turns into what the record stands for."""

    stored: ClassVar[str]

    def __setstate__(self, state: dict[str, Any]) -> None:
        version, name = self.stored.split(":")
        # scikit-learn keeps settings such as `set_output`'s in private attributes.
        private = {key: state.pop(key) for key in list(state) if key.startswith("_")}
        built = migrations.build(name, state, int(version), records())
        self.__class__ = type(built)
        getattr(self, "__setstate__", vars(self).update)(vars(built) | private)


def __getattr__(stored: str) -> type:
    """The placeholder that skops asks for as "version:name"."""
    if ":" not in stored:
        raise AttributeError(stored)
    return type(stored, (_Placeholder,), {"stored": stored})


def _our_nodes(node: Any) -> Iterator[dict[str, Any]]:
    """Those of our objects in skops's tree, each before those that it holds."""
    if isinstance(node, dict) and node.get("__loader__") == "ObjectNode":
        if node["__module__"].partition(".")[0] == "fairdial":
            yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _our_nodes(child)


def _edited(content: bytes, edit: Callable[[dict[str, Any]], None]) -> bytes:
    """With each of our nodes edited, and without the search trees that neighbours keep."""
    with zipfile.ZipFile(io.BytesIO(content)) as old:
        tree = json.loads(old.read(_TREE))
        if next(_our_nodes(tree), None) is None:
            return content
        for node in _our_nodes(tree):
            if node["content"]["content"].pop("_finder", None):
                node["content"]["key_types"]["content"].pop()
            edit(node)
        with zipfile.ZipFile(edited := io.BytesIO(), "w") as new:
            for name in old.namelist():
                new.writestr(name, json.dumps(tree) if name == _TREE else old.read(name))
    return edited.getvalue()


def _to_schema(node: dict[str, Any]) -> None:
    place, state = (node["__module__"], node["__class__"]), node["content"]
    by_place = {(x.kind.__module__, x.kind.__name__): (name, x) for name, x in records().items()}
    name, record = by_place[place]
    node |= {"__module__": "fairdial", "__class__": name}
    state["content"] = {
        key if key.startswith("_") else record.stored_name(key): value
        for key, value in state["content"].items()
    }


def _readable(content: bytes, version: int) -> tuple[bytes, list[str], list[str]]:
    """With placeholders for our records; their types; and the others that skops doubts."""
    import skops.io

    def edit(node: dict[str, Any]) -> None:
        node |= {"__module__": __name__, "__class__": f"{version}:{node['__class__']}"}

    content = _edited(content, edit)
    doubted = skops.io.get_untrusted_types(data=content)
    ours = [kind for kind in doubted if kind.startswith(f"{__name__}.{version}:")]
    return content, ours, [kind for kind in doubted if kind not in ours]


def dumps(estimator: Any) -> bytes:
    """skops writes some things that it cannot read, so what it wrote is opened once."""
    import skops.io

    if type(estimator).__module__.startswith("statsmodels."):
        raise InputError(
            "A statsmodels fit cannot be saved without running code on opening. To save the "
            "adjusted model, fit the same regression with scikit-learn."
        )
    try:
        content = _edited(skops.io.dumps(estimator), _to_schema)
        doubted = _readable(content, FORMAT)[2]
        if nameless := [kind for kind in doubted if "<" in kind]:
            raise ValueError(f"it holds {nameless[0]}. Put that function in a module, under a name")
        loads(content, FORMAT, doubted)
    except Exception as error:
        raise InputError(
            f"This {type(estimator).__name__} could not be opened again, so it is not saved: "
            f"{error}."
        ) from error
    return content


def check_trust(members: Mapping[str, bytes], version: int, trusted: Collection[str]) -> None:
    """Refuse foreign models unless their own type, and all that skops doubts, are trusted."""
    needed = set()
    for content in (content for name, content in members.items() if name.endswith(".skops")):
        tree = json.loads(zipfile.ZipFile(io.BytesIO(content)).read(_TREE))
        needed |= {f"{tree['__module__']}.{tree['__class__']}", *_readable(content, version)[2]}
    if needed - set(trusted):
        raise ModelFileError(
            "This file wraps a model from another library. If you trust where it came from, "
            f"name these types in trusted=: {json.dumps(sorted(needed), ensure_ascii=False)[1:-1]}."
        )


def loads(content: bytes, version: int, trusted: list[str]) -> Any:
    import skops.io

    content, ours, _ = _readable(content, version)
    try:
        return skops.io.loads(content, trusted=[*trusted, *ours])
    except AttributeError as error:  # a function or class of the program that saved it
        raise ImportError(error) from error
