"""Settings and files that people write, and the one-line errors they get for a mistake in them."""

import difflib
import json
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Self

from charset_normalizer import CharsetMatch, from_bytes
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

MAX_DOCUMENT_BYTES = 5_000_000  # a study, design, road or vehicle is a few kilobytes


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the cause."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among `known`, with the nearest one that is."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1, cutoff=0.5)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
    return f"unknown {what} {name!r}; {advice}"


class Settings(BaseModel):
    """Frozen settings that refuse unknown keys. A field's docstring is its comment in a written study."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Any, source: object) -> Self:
        """Validate `values`, or raise an InputError that starts with `source` (a file, an id, an option)."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] not in ("value_error", "missing"):
                cause += f", not {first['input']!r:.60}"
            raise InputError(": ".join(filter(None, [str(source), place.lstrip("."), cause]))) from None

    def but(self, **changes: Any) -> Self:
        """A validated copy with some values changed. A dict changes only the keys it names in a nested table."""
        return self.parse(overlay(self.model_dump(), changes), type(self).__name__)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = overlay(merged[key], value) if nested else value
    return merged


def decoded(raw: bytes) -> CharsetMatch | None:
    """Text in UTF-8, UTF-16 or Windows-1252. Valid UTF-8 is that: a guess can take a short Chinese name for Latin."""
    guesses = (from_bytes(raw, cp_isolation=codes, threshold=1e9).best() for codes in (["utf_8"], ["utf_16", "cp1252"]))
    return next((guess for guess in guesses if guess is not None and "\0" not in str(guess)), None)


def read_document(path: Path) -> dict[str, Any]:
    """The table in a JSON file, or, for any other suffix, a TOML file."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(raw) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB")
    if (text := decoded(raw)) is None:
        raise InputError(f"{path}: not a text file")
    language, loads = ("JSON", json.loads) if path.suffix.lower() == ".json" else ("TOML", tomllib.loads)
    try:
        document = loads(str(text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid {language}: {error}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected an object with named keys, not a {type(document).__name__}")
    return document


def built_in(folder: str) -> dict[str, Path]:
    """The TOML files in one folder of `roadbed.assets`, by name."""
    return {path.stem: path for path in sorted(Path(str(resources.files("roadbed.assets") / folder)).glob("*.toml"))}


def locate(name: str | Path, folder: str, what: str) -> Path:
    """The file of a built-in study, road or vehicle, or else `name` as a path."""
    known, path = built_in(folder), Path(name)
    if isinstance(name, str) and name in known:
        return known[name]
    if not path.suffix and not path.is_file():
        raise InputError(unknown(what, str(name), known))
    return path
