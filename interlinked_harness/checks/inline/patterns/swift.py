"""Swift that crashes on bad data, leaks, or uses what the language has replaced."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Scope, SourceFile, each
from interlinked_harness.checks.inline.shapes import calls, field, field_text, kind_of, parts_of, unexcused
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_SWIFT = (".swift",)
_FAMILY = "inline_language_checks"

_LOOKS_UP_DATA = lazy_regex(r'\["[^"]*"\]$|(?i:json)|\bvalue\(forKey|\bobject\(forKey')
_FAILS_ON_INPUT = lazy_regex(r"(?:URL|Int|Double|Float|UUID|Data|String)\((?:(?!data:.*\.utf8)\w+: )?[a-z][\w.]*+[,)]")
_ONLY_A_LITERAL = lazy_regex(r'[\w.]+\(\s*(?:\w+: )?#?"(?!.*\\\()', re.S)
_STRONG_DELEGATE = lazy_regex(
    r"(?:(?:public|private|internal|open|@objc)\s+)*var \w*[dD]elegate\s*:\s*\(?(?:any )?\w+Delegate\)?[?!]$"
)


def _casts_data(cast: Node, file: SourceFile) -> bool:
    """Tell whether this is an `as!` on data that has been looked up.

    Casting a cell or a copy to its known class does not count, since that is how the frameworks are used.
    """
    is_forced = any(text_of(part) == "as!" for part in parts_of(cast))
    return is_forced and _LOOKS_UP_DATA.search(field_text(cast, "expr")) is not None


def _forces_a_try(attempt: Node, file: SourceFile) -> bool:
    return text_of(attempt.children[0]) == "try!" and not _ONLY_A_LITERAL.match(field_text(attempt, "expr"))


def _unwraps_data(unwrap: Node, file: SourceFile) -> bool:
    target = field_text(unwrap, "target")
    is_data = _FAILS_ON_INPUT.match(target) or target.endswith('"]')
    return kind_of(field(unwrap, "operation")) == "bang" and bool(is_data)


def _implicitly_unwrapped(file: SourceFile) -> Iterator[Node]:
    """Find the locals and parameters that are declared as implicitly unwrapped optionals.

    Properties are not reported: one that is set after init, as an outlet is, has no better spelling.
    """
    for node in file.nodes("type_annotation", "parameter"):
        owner = node.parent if node.type == "type_annotation" else node
        is_local = owner is not None and (owner is node or kind_of(owner.parent) == "statements")
        if text_of(node).endswith("!") and is_local and not text_of(node.parent).startswith("override"):
            yield node


PATTERNS = (
    Pattern(
        id="swift_force_cast",
        file_types=_SWIFT,
        find=unexcused(each("as_expression", where=_casts_data)),
        message="as! crashes when the data has another type. Use as? with guard or if let.",
        flags=('let userName = record["name"] as! String', "let rows = json as! [Any]"),
        ignores=(
            'let name = record["name"] as? String',
            "let cell = table.dequeueReusableCell(id) as! Row",
            "// a as! B",
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("as!",),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_force_try",
        file_types=_SWIFT,
        find=unexcused(each("try_expression", where=_forces_a_try)),
        message="try! crashes on any error. Catch it, or let the function throw.",
        flags=("let contents = try! Data(contentsOf: location)", "func f() { try! store.save() }"),
        ignores=(
            "let data = try? load()",
            'let digits = try! NSRegularExpression(pattern: "[0-9]+")',
            "// try! load()",
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("try!",),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_force_unwrap",
        file_types=_SWIFT,
        find=unexcused(each("postfix_expression", where=_unwraps_data)),
        message="This ! crashes when the data is missing or malformed. Use guard let, or ?? with a default.",
        flags=("let location = URL(string: address)!", 'let size = headers["size"]!.count'),
        ignores=('let home = URL(string: "https://example.com")!', "let same = a != b && !c", "let last = items.last!"),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=(")!", "]!"),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_implicitly_unwrapped_optional",
        file_types=_SWIFT,
        find=unexcused(_implicitly_unwrapped),
        message="A type that ends in ! crashes when it is nil. Make it a plain type, or an optional with ?.",
        flags=("func greet(name: String!) {\n    print(name.count)\n}", "func f() { var total: Int! }"),
        ignores=("class A { @IBOutlet var label: UILabel! }", "func greet(name: String?) {}"),
        scope=Scope.SOURCE,
        clues=("!",),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_delegate_not_weak",
        file_types=_SWIFT,
        find=unexcused(
            each(
                "property_declaration",
                where=lambda node, file: kind_of(node.parent) == "class_body" and _STRONG_DELEGATE.match(text_of(node)),
            )
        ),
        message="A strong delegate usually forms a cycle with its owner, and both leak. Declare it weak.",
        flags=(
            "class Picker {\n    var delegate: PickerDelegate?\n}",
            "class A { public var tapDelegate: TapDelegate! }",
        ),
        ignores=(
            "class Picker { weak var delegate: PickerDelegate? }",
            "protocol Picking { var delegate: PickerDelegate? { get } }",
            "class Picker { let delegate = OwnDelegate() }",
        ),
        weight=0.6,
        clues=("Delegate",),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_legacy_random",
        file_types=_SWIFT,
        find=unexcused(lambda file: calls(file, "arc4random|arc4random_uniform|drand48")),
        message="This C function is not on every platform. Use Int.random(in:) or Double.random(in:).",
        flags=("let roll = arc4random_uniform(6)", "let chance = drand48()"),
        ignores=("let roll = Int.random(in: 0..<6)", "// arc4random()"),
        clues=("arc4random", "drand48"),
        family=_FAMILY,
    ),
    Pattern(
        id="swift_legacy_hashvalue",
        file_types=_SWIFT,
        find=unexcused(
            each(
                "property_declaration",
                where=lambda node, file: field_text(node, "name") == "hashValue" and field(node, "computed_value"),
            )
        ),
        message="Defining hashValue is deprecated. Implement hash(into:).",
        flags=(
            "struct Key: Hashable {\n    var hashValue: Int { return 1 }\n}",
            "extension Key { public var hashValue: Int { id } }",
        ),
        ignores=("let bucket = key.hashValue", "func f() { let hashValue = digest(key) }"),
        clues=("hashValue",),
        family=_FAMILY,
    ),
)
