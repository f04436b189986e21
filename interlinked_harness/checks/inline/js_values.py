"""Where the value of a JavaScript expression comes from."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_MOST_PARTS = 64
_CONSTANT = lazy_regex(r"(?:^|\.)[A-Z][A-Z\d_]+(?:\.|$)|^__(?:dir|file)name$|^process\.(?:execPath|pid|cwd)$")
_MADE_SAFE = lazy_regex(
    r"(?i:saniti[sz]|escap|purif|quote|safe|trusted|encode)|^(?:esc|xss|Number|parseInt|parseFloat|Math\.\w+)$"
    r"|\.(?:length|size|toFixed)$"
)
_REQUEST = lazy_regex(
    r"(?:^|\.)(?:req|request|ctx)\.(?:body|query|params|headers|cookies)(?:\.|$)|(?:^|\.)searchParams\.get$"
)


def parts(node: Node, script: Script) -> Iterator[Node]:
    """Yield, from the left, the parts that an expression concatenates or chooses between.

    Constants are followed to their values.
    """
    pending = [node]
    for _ in range(_MOST_PARTS):
        if not pending:
            return
        part = js.without_await(pending.pop())
        if _MADE_SAFE.search(js.dotted(part)):
            continue
        if (value := script.value(part)) != part:
            pending.append(value)
        elif part.type == "template_string":
            pending += reversed(js.substitutions(part))
        elif part.type == "ternary_expression":
            pending += js.field(part, "alternative"), js.field(part, "consequence")
        elif part.type == "binary_expression":
            pending += reversed(js.operands(part)) if js.operator(part) in ("+", "||", "??") else ()
        else:
            yield part


def varying_parts(node: Node, script: Script) -> list[Node]:
    """Return the parts of an expression that are known only at run time, and have not been escaped."""
    return [part for part in parts(node, script) if not js.is_literal(part) and not _CONSTANT.search(js.dotted(part))]


def leading_part(node: Node, script: Script) -> Node | None:
    """Return the part that a string expression starts with, or None if it starts with fixed characters."""
    is_open = re.match(r"""`\$\{|(?![`'"])""", text_of(script.value(node)))
    return next(parts(node, script), None) if is_open else None


def is_from_request(node: Node, script: Script) -> bool:
    return any(_REQUEST.search(_origin(part, script)) for part in parts(node, script))


def is_promised_fs(target: Node, script: Script) -> bool:
    module = script.module_of(target)
    return module == "fs/promises" or (module == "fs" and ".promises." in js.dotted(target))


def _origin(part: Node, script: Script) -> str:
    declared = script.declaration(part)
    is_unpacked = declared and js.field(declared, "name").type == "object_pattern"
    return js.dotted(js.bare(js.field(declared, "value")) if declared and is_unpacked else part)
