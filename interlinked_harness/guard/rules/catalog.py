"""The list of all built-in rules.

Importing this module loads every rule, which is slow, so the guard finds rules through `guard/rule_index.py`. A module
in any feature's `rules` folder adds rules by declaring CATEGORY and RULES.
"""

import importlib
import json

from interlinked_harness.core.project.interpreter import PACKAGE_FOLDER
from interlinked_harness.guard.rule import Rule

# Each category's modules, by their names within the package.
_MODULES: dict[str, list[str]] = {}
CATEGORIES: dict[str, tuple[Rule, ...]] = {}
for _file in sorted(PACKAGE_FOLDER.glob("*/rules/[!_]*.py"), key=lambda file: file.name):
    if _file.stem != "catalog":
        _name = ".".join(_file.relative_to(PACKAGE_FOLDER).with_suffix("").parts)
        _module = importlib.import_module(f"interlinked_harness.{_name}")
        CATEGORIES[_module.CATEGORY] = (*CATEGORIES.get(_module.CATEGORY, ()), *_module.RULES)
        _MODULES.setdefault(_module.CATEGORY, []).append(_name)

# When rules with the same action match one effect, the earlier one is reported.
RULES = tuple(rule for rules in CATEGORIES.values() for rule in rules)


def index() -> str:
    """The text of `rule_index.json`: for each module, in the order of `RULES`, the keys of its rules."""
    lines = []
    for name in (name for names in _MODULES.values() for name in names):
        rules = importlib.import_module(f"interlinked_harness.{name}").RULES
        keys = sorted({key for rule in rules for trigger in rule.when for key in trigger.keys})
        lines.append(f"  {json.dumps(name)}: {json.dumps(keys)}")
    return "{\n" + ",\n".join(lines) + "\n}\n"
