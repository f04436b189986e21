"""The JSON that `write --batch`, `multi-edit` and `verify-changeset` are given."""

import json
from enum import StrEnum
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

MOST_BYTES = 24 << 20
MOST_FILES = 1_000

_Text = Annotated[str, Meta(min_length=1)]
_M = TypeVar("_M", bound=Struct)


class Code(StrEnum):
    OLD_STRING_NOT_FOUND = "OLD_STRING_NOT_FOUND"
    AMBIGUOUS_OLD_STRING = "AMBIGUOUS_OLD_STRING"
    GATE_REJECTED = "GATE_REJECTED"
    READ_FAILED = "READ_FAILED"
    WRITE_FAILED = "WRITE_FAILED"
    INVALID_MANIFEST = "INVALID_MANIFEST"


class Aborted(Exception):
    """A transaction cannot go ahead. `code` and `detail` are reported to the caller."""

    def __init__(self, code: Code, message: str, path: str = "", **numbers: int) -> None:
        super().__init__(f"{path}: {message}" if path else message)
        self.code = code
        self.detail = {"path": path, "message": message, **numbers}


class Edit(Struct, frozen=True):
    old_string: _Text
    new_string: str


class Change(Struct, frozen=True):
    """A file's whole content, or edits to it."""

    path: _Text
    content: str | None = None
    old_string: _Text | None = None
    new_string: str | None = None
    edits: tuple[Edit, ...] | None = None

    def __post_init__(self) -> None:
        forms = sum(each is not None for each in (self.content, self.old_string, self.edits))
        if forms != 1 or (self.old_string is None) != (self.new_string is None):
            raise ValueError("a change needs exactly one of `content`, `edits`, and `old_string` with `new_string`")

    @property
    def all_edits(self) -> tuple[Edit, ...]:
        return (Edit(self.old_string, self.new_string or ""),) if self.old_string else self.edits or ()


class _Write(Struct):
    path: _Text
    content: str


class _Batch(Struct):
    path: _Text
    edits: tuple[Edit, ...]


class _Manifest(Struct):
    version: Literal[1]


class _Writes(_Manifest):
    writes: Annotated[list[_Write], Meta(min_length=1)]


class _Edits(_Manifest):
    edits: tuple[Edit, ...]


class _Batches(_Manifest):
    batches: list[_Batch]


class _Changes(_Manifest):
    changes: Annotated[list[Change], Meta(min_length=1)]


def writes_in(manifest: bytes) -> list[Change]:
    return [Change(each.path, each.content) for each in _read(manifest, _Writes).writes]


def edits_in(manifest: bytes, path: str | None) -> list[Change]:
    if path:
        return [Change(path, edits=_read(manifest, _Edits).edits)]
    return [Change(each.path, edits=each.edits) for each in _read(manifest, _Batches).batches]


def changes_in(manifest: bytes) -> list[Change]:
    return _read(manifest, _Changes).changes


def _read(manifest: bytes, shape: type[_M]) -> _M:
    try:
        document = json.loads(manifest)
        json.dumps(document, ensure_ascii=False).encode()  # half a surrogate pair cannot be written
        return msgspec.convert(document, shape)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise Aborted(Code.INVALID_MANIFEST, f"the manifest is not valid: {error}") from error
