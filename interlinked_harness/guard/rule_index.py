"""Finds the built-in rules that could match an effect, and imports only those.

`rule_index.json` lists the keys of each module of rules. `make docs` writes it, and a test fails while it is stale.
"""

import importlib
from collections import defaultdict
from functools import cache
from pathlib import Path

import orjson

from interlinked_harness.guard.rule import Rule

FILE = Path(__file__).with_suffix(".json")


def _modules_by_key() -> dict[str, list[str]]:
    modules = defaultdict(list)
    for module, keys in orjson.loads(FILE.read_bytes()).items():
        for key in keys:
            modules[key].append(module)
    return dict(modules)


_MODULES_BY_KEY = _modules_by_key()


def has_rules_for(key: str) -> bool:
    return key in _MODULES_BY_KEY


@cache
def rules_near(key: str) -> tuple[Rule, ...]:
    """Import the modules that have a rule with this key, and return all their rules in the catalog's order."""
    modules = (importlib.import_module(f"interlinked_harness.{name}") for name in _MODULES_BY_KEY[key])
    return tuple(rule for module in modules for rule in module.RULES)
