"""Parse a script, substituting a simple placeholder for each statement that the grammar cannot parse."""

import re
from functools import lru_cache
from typing import NamedTuple

from tree_sitter import Node

from interlinked_harness.core.syntax.lines import blanked
from interlinked_harness.core.syntax.profiles import TS, grammar_of, has_type
from interlinked_harness.core.syntax.source import parse
from interlinked_harness.core.syntax.statements import HEADING, LOADED, is_one_statement, pieces_of, statements_of
from interlinked_harness.core.syntax.statements import without_comment_lines as uncommented
from interlinked_harness.graph.naming import COMPONENTS

TYPES_ONLY = "/*type*/"  # stands for the word in `export type *`, which the grammar lacks

_SCRIPT_BLOCK = re.compile(r"<script\b[^>]*+>(.*?)(?:</script>|\Z)|\A---(.*?)(?:\n---|\Z)", re.S | re.I)
_DEFAULT = "export default "
_MAY_END = re.compile(r"""[\w)\]"'`]""")
_STAND_INS = {"interface": "{}", "type": "= 0", "class": "{}", "enum": "{}", "namespace": "{}", "function": "() {}"}


class Script(NamedTuple):
    root: Node
    grammar: str
    is_partial: bool = False
    is_as_written: bool = True


@lru_cache(maxsize=4)
def script_of(path: str, text: str) -> Script:
    grammar = grammar_of(path) or "typescript"
    is_component = has_type(path, COMPONENTS)
    code = _scripts_in(text) if is_component else text
    if not (root := parse(grammar, code)).has_error:
        return Script(root, grammar, _lacks_its_last_body(root, path), is_as_written=not is_component)

    @lru_cache(maxsize=1)
    def parses(piece: str) -> bool:
        return not parse(grammar, piece).has_error

    mended, is_partial = [], False
    pieces = list(filter(None, pieces_of(code.replace("export type *", f"export {TYPES_ONLY} *"), parses)))
    for number, piece in enumerate(pieces, 1):
        if parses(piece):
            mended.append(piece)
        else:
            is_partial |= not _is_whole(uncommented(piece).strip(), is_last=number == len(pieces))
            mended += (each if parses(each) else _stand_in(each) for each in statements_of(piece))
    return Script(parse(grammar, "".join(mended)), grammar, is_partial, is_as_written=False)


def is_declaration_file(path: str) -> bool:
    return ".d." in path.rpartition("/")[2] and has_type(path, TS)


def _lacks_its_last_body(root: Node, path: str) -> bool:
    last = root.named_children[-1] if root.named_children else root
    declaration = last.child_by_field_name("declaration") or last
    return declaration.type == "function_signature" and not is_declaration_file(path)


def _scripts_in(text: str) -> str:
    parts, position = list[str](), 0
    for block in _SCRIPT_BLOCK.finditer(text):
        start, end = block.span(block.lastindex or 0)
        parts += blanked(text[position:start]), text[start:end]
        position = end
    return "".join(parts)


def _is_whole(statement: str, *, is_last: bool) -> bool:
    """Return whether a statement that failed to parse looks complete.

    If so, the grammar is at fault and not the code, and the statement's heading shows all that it exports.
    """
    is_balanced = all(statement.count(opener) == statement.count(closer) for opener, closer in ("{}", "()"))
    has_heading = HEADING.match(statement) or statement.startswith(_DEFAULT)
    is_understood = has_heading or not re.search(r"^(?:export|import)\b|\bexports\b", statement, re.M)
    is_cut_off = is_last and not (
        statement.endswith(("}", ";")) or ("\n" in statement and _MAY_END.search(statement[-1:]))
    )
    return bool(is_balanced and is_understood and not is_cut_off and is_one_statement(f"let {statement}"))


def _stand_in(statement: str) -> str:
    line = ""
    if statement.startswith(_DEFAULT):
        line = f"{_DEFAULT} 0;"
    if heading := HEADING.match(statement):
        kind = heading["kind"].removeprefix("const ").removesuffix("*")
        line = f"{heading['export'] or ''}{kind} {heading['name']} {_STAND_INS.get(kind, '= 0')};"
    loads = "".join(f'import("{each}");' for each in LOADED.findall(uncommented(statement)))
    return line + loads + "\n" * statement.count("\n")
