"""Recognises files that are not meant to parse as they stand: templates, and samples for tests."""

import re

from interlinked_harness.core.syntax.profiles import is_test

# The tags of Go, Jinja, ERB, FreeMarker and autoconf. GitHub's `${{ }}` and JSX's `={{ }}` are neither.
_TAG = r"(?<![$=])\{\{[-~#/]? *[\w.$(\"/]|\{%[-+ ]|\{#[- ]|<%[-=#_ ]|<#(?:if|list)\b|@[A-Z][A-Z_\d]+@"
# In a data file a variable of Terraform, Maven or envsubst is a sign too, unless it is within a string.
_VARIABLE = r"[$%]\{[~ ]*\w|\$[A-Z_(]|%\(\w+\)s|\{\{|(?<!\w)@\w[\w.-]*@"
_ANYWHERE = re.compile(_TAG)
_STARTS_A_LINE = re.compile(rf"^[ \t]*(?:{_TAG}|#(?:set|foreach) ?\( ?\$)", re.M)  # or Velocity's
# YAML takes such a value for a mapping, and may report the error only on a later line.
_STARTS_A_VALUE = re.compile(r"^[ \t-]*+(?:[\w\"'./-]++[ \t]*+[:=][ \t]*+)?\{[{%]", re.M)
_UNQUOTED = re.compile(rf"""(?:[^"']|"[^"]*"|'[^']*')*?(?<!\$)(?:{_VARIABLE})""")
_BLOCK_SCALAR = re.compile(
    r"^( *+(?:- ++)*+)[^\n]*: +[|>][-+\d]* *\n(?:(?P<pad> ++)[^\n]*\n(?:(?P=pad)[^\n]*\n| *\n)*+)", re.M
)
_LONG_STRING = re.compile(r"(\"{3}|'{3}).*?\1|<<[-~<]? ?['\"]?([A-Z]\w+)['\"]?.{0,20000}?^[ \t]*\2\b", re.S | re.M)
_NAMED_A_TEMPLATE = re.compile(
    r"templates?\b|\bte?mpl\b|\btpl\b|\bj2\b|\bjinja|cookiecutter|archetype|\bstubs?/|skeleton|\{\{|\{%", re.I
)
_NAMED_A_SAMPLE = re.compile(
    r"fixture|test[-_]?(?:data|cases|files)|snapshot|(?:^|/)(?:cases|corpus|samples?|snippets)/"
    r"|(?<![a-z])(?:invalid|malformed|broken|bad|corrupt(?:ed)?)(?![a-z])|(?:syntax|parse)[-_]?error",
    re.I,
)


def is_template(name: str, text: str, line: int, *, is_data: bool) -> bool:
    """Tell whether a template's tags may be why a parser has rejected this line.

    A tag within a string is no sign, since Ansible's files are full of them and are plain YAML.
    """
    rejected = "".join(text.split("\n")[line - 1 : line])[:1000]
    if _ANYWHERE.search(rejected) or (is_data and _UNQUOTED.match(rejected)):
        return True
    if not is_data:
        text = _LONG_STRING.sub("", text)
    if _NAMED_A_TEMPLATE.search(name) and _ANYWHERE.search(text):
        return True
    if is_data:
        text = _BLOCK_SCALAR.sub("", text)
    return bool(_STARTS_A_LINE.search(text) or (is_data and _STARTS_A_VALUE.search(text)))


def may_be_meant(name: str, *, is_data: bool) -> bool:
    """Tell whether a file's path suggests that it may be broken on purpose, or be only a part of something."""
    return bool(_NAMED_A_SAMPLE.search(name) or _NAMED_A_TEMPLATE.search(name)) or (is_data and is_test(name))
