"""Options whose text stands for a number, a list or a dict."""

from typing import Any

from fairdial.errors import InputError, quoted


def number(argument: str, text: str) -> int | float:
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise InputError(f"{argument}= needs a number, such as 0.5, not {quoted(text)}.") from None


def pairs(argument: str, texts: list[str], form: str) -> dict[str, str]:
    """Repeated `NAME=VALUE` as a dict. The name may itself hold an equals sign."""
    found = {}
    for text in texts:
        name, sign, value = text.rpartition("=")
        if not sign or name in found:
            raise InputError(f"{argument}={quoted(text)} cannot be used. Give {form}, once each.")
        found[name] = value
    return found


def deweight(texts: list[str]) -> Any:
    if len(texts) == 1 and "=" not in texts[0] and not texts[0][:1].isalpha():
        return number("deweight", texts[0])
    weights = pairs("deweight", texts, "COLUMN=WEIGHT")
    return {name: number("deweight", text) for name, text in weights.items()}


def max_features(text: str) -> Any:
    return text if text[0].isalpha() else number("max_features", text)


def selection_rate(text: str) -> Any:
    return text if text[0].isalpha() else number("selection_rate", text)


def bins(texts: list[str]) -> Any:
    """`4` is a count; `25,40` or `40,` are edges; `age=25,40` is for one attribute."""

    def cut(text: str) -> Any:
        if "," not in text:
            return number("bins", text)
        return [number("bins", edge) for edge in text.split(",") if edge.strip()]

    if not any("=" in text for text in texts):
        return cut(",".join(texts))
    return {name: cut(text) for name, text in pairs("bins", texts, "COLUMN=BINS").items()}


def score(texts: list[str]) -> Any:
    return texts[0] if len(texts) == 1 else pairs("score", texts, "one column, or CLASS=COLUMN")


def reference(texts: list[str], sensitive: list[str]) -> Any:
    """A group, which may be called `<=25`; or `ATTRIBUTE=GROUP` for each attribute."""
    from fairdial.tables.table import matching_names

    found = {}
    for text in texts:
        # The attribute's name and the group's may both hold an equals sign.
        cuts = [k for k, x in enumerate(text) if x == "=" and matching_names(text[:k], sensitive)]
        if not cuts:
            if len(texts) == 1:
                return text
            raise InputError(
                f"reference={quoted(text)} names no attribute. With several, give ATTRIBUTE=GROUP."
            )
        name = matching_names(text[: cuts[-1]], sensitive)[0]
        if name in found:
            raise InputError(f"reference= is given twice for {quoted(name)}. Give it once.")
        found[name] = text[cuts[-1] + 1 :]
    return found


def one(argument: str, texts: list[str]) -> str:
    if len(texts) > 1:
        raise InputError(f"{argument}= takes one value here, and is given {len(texts)} times.")
    return texts[0]


def models(argument: str, texts: list[str]) -> dict[str, str]:
    """`NAME=COLUMN`, or a column that is its model's name too."""
    named = [text if "=" in text else f"{text}={text}" for text in texts]
    return pairs(argument, named, "NAME=COLUMN")


def thresholds(texts: list[str]) -> Any:
    if len(texts) == 1 and "=" not in texts[0]:
        return number("threshold", texts[0])
    found = pairs("threshold", texts, "one number, or NAME=NUMBER")
    return {name: number("threshold", text) for name, text in found.items()}
