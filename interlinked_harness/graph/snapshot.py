"""Serialise a whole graph, so that a restart need not resolve every import again. A snapshot may be of any age."""

import sys

import msgspec
from msgspec import Struct

from interlinked_harness.core.project.files import Stamp
from interlinked_harness.graph.graph import Graph
from interlinked_harness.graph.languages import Module
from interlinked_harness.graph.outline import Link, Outline, Taken

Stamps = dict[str, Stamp | None]


class _Packed(Struct, array_like=True, gc=False):
    """A module as a snapshot stores it, with each import given by its index in the outline."""

    outline: Outline
    links: list[tuple[str, int, tuple[Taken, ...] | None]]  # None takes all that the import does
    missing: list[tuple[int, str]]
    packages: list[tuple[int, str]]
    probes: tuple[str, ...]


class _Snapshot(Struct, array_like=True):
    stamps: Stamps
    settings: Stamps
    modules: dict[str, _Packed]


def packed(graph: Graph, stamps: Stamps) -> bytes:
    modules = {path: _pack(module) for path, module in graph.modules.items()}
    return msgspec.msgpack.encode(_Snapshot(stamps, graph.files.settings, modules))


def unpacked(tree: str, content: bytes) -> tuple[Graph, Stamps] | None:
    """Rebuild a graph from a snapshot, and return it with the stamps that show which files have changed since.

    Returns None if the snapshot cannot be decoded.
    """
    try:
        snapshot = msgspec.msgpack.decode(content, type=_Snapshot)
        modules = {sys.intern(path): _unpack(each) for path, each in snapshot.modules.items()}
    except (msgspec.DecodeError, IndexError):
        return None
    graph = Graph(tree)
    graph.files.settings = snapshot.settings
    graph.restore(snapshot.stamps, modules)
    return graph, snapshot.stamps


def _pack(module: Module) -> _Packed:
    places = {via: place for place, via in enumerate(module.outline.imports)}
    return _Packed(
        module.outline,
        [
            (each.target, places[each.via], None if each.taken == each.via.taken else each.taken)
            for each in module.links
        ],
        [(places[via], name) for via, name in module.missing],
        [(places[via], name) for via, name in module.packages],
        module.probes,
    )


def _unpack(each: _Packed) -> Module:
    imports = each.outline.imports
    return Module(
        each.outline,
        tuple(
            Link(sys.intern(to), imports[at], imports[at].taken if taken is None else taken)
            for to, at, taken in each.links
        ),
        tuple((imports[at], name) for at, name in each.missing),
        tuple((imports[at], name) for at, name in each.packages),
        tuple(map(sys.intern, each.probes)),
    )
