"""Reads JSON, YAML, TOML, XML and INI. All but INI have a specification, so what their parsers reject is certain.

The daemon imports this module and parses nothing, so each parser is imported where it is used.
"""

import json
import re
from collections import deque

from interlinked_harness.checks.syntax.source import Fault, Source
from interlinked_harness.core.syntax import jsonc
from interlinked_harness.core.syntax.source import parse

READ_BY_CONFIGPARSER = ("tox.ini", "setup.cfg", "mypy.ini", ".mypy.ini", "alembic.ini", ".flake8", ".coveragerc")
# Other dialects have keys with no value, directives such as `!include`, and comments of their own.
_OF_ANOTHER_DIALECT = re.compile(r"\s*(?:[!@%]?[\w./*\\-][^][(){}=:]*$|//)")


def json_faults(source: Source) -> list[Fault]:
    """Report what is not JSON even with comments and trailing commas, which many programs allow in their files."""
    if not _json_error(source.text):
        return []
    error = _json_error(jsonc.as_plain_json(source.text))
    return [Fault(error.lineno, f"This is not valid JSON: {error.msg.removesuffix(' at')}.")] if error else []


def _json_error(text: str) -> json.JSONDecodeError | None:
    # Only the syntax matters, and `int` refuses a very long number.
    decoder = json.JSONDecoder(parse_int=str)
    try:
        if text.strip():
            decoder.decode(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            return error
        try:
            for line in filter(str.strip, text.split("\n")):  # logs and data sets hold one value on each line
                decoder.decode(line)
        except json.JSONDecodeError:
            return error
    return None


def yaml_faults(source: Source) -> list[Fault]:
    """Report what neither YAML 1.1 nor 1.2 allows. Nothing is built from the text, so any tag will do."""
    import yaml

    try:
        deque(yaml.parse(source.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), maxlen=0)
    except yaml.reader.ReaderError as error:
        line = source.text.count("\n", 0, max(source.text.find(chr(error.character)), 0)) + 1
        return [Fault(line, f"YAML does not allow this character: {error.reason}.", is_certain=False)]
    except yaml.MarkedYAMLError as error:
        if not parse("yaml", source.text).has_error:
            return []
        # A scanner that gives up on a key or a string has by then passed the line on which it began.
        mark = (isinstance(error, yaml.scanner.ScannerError) and error.context_mark) or error.problem_mark
        return [Fault(mark.line + 1 if mark else 1, f"This is not valid YAML: {error.problem}.")]
    return []


def toml_faults(source: Source) -> list[Fault]:
    import tomli  # unlike the tomllib of Python 3.11, it reads TOML 1.1

    try:
        tomli.loads(source.text)
    except tomli.TOMLDecodeError as error:
        return [Fault(error.lineno, f"This is not valid TOML: {error.msg}.")]
    return []


def xml_faults(source: Source) -> list[Fault]:
    from xml.parsers import expat

    parser = expat.ParserCreate()
    parser.UseForeignDTD(True)  # a file that another includes may use that one's entities; nothing is fetched
    try:
        if source.text.strip():
            parser.Parse(source.text, True)
    except expat.ExpatError as error:
        return [Fault(error.lineno, f"This is not well-formed XML: {expat.ErrorString(error.code)}.")]
    return []


def ini_faults(source: Source) -> list[Fault]:
    """Report the first line that configparser rejects. That is a guess unless the file is known to be read by it."""
    import configparser

    is_certain = source.name.rpartition("/")[2].lower() in READ_BY_CONFIGPARSER
    header = [] if is_certain else ["[top]"]
    lines = source.text.split("\n")
    if not is_certain:
        lines = ["" if _OF_ANOTHER_DIALECT.match(line) else line for line in lines]
    try:
        configparser.RawConfigParser(strict=False).read_file([*header, *lines], source.name)
    except configparser.MissingSectionHeaderError as error:
        return [Fault(error.lineno, "This is not valid INI: a [section] must come first.")]
    except configparser.ParsingError as error:
        message = "This is not valid INI: the line is neither a [section] nor a key with a value."
        return [Fault(error.errors[0][0] - len(header), message, is_certain)]
    return []
