"""Every built-in rule. Each other module in this folder has a CATEGORY and its RULES."""

import importlib
import os
import pkgutil

from interlinked_harness.guard.rule import Rule

CATEGORIES: dict[str, tuple[Rule, ...]] = {}
for _found in pkgutil.iter_modules([os.path.dirname(__file__)]):
    if _found.name != "catalog":
        _module = importlib.import_module(f"{__package__}.{_found.name}")
        CATEGORIES[_module.CATEGORY] = (*CATEGORIES.get(_module.CATEGORY, ()), *_module.RULES)

# Among rules of equal action on one effect, the earlier is named.
RULES = tuple(rule for rules in CATEGORIES.values() for rule in rules)
