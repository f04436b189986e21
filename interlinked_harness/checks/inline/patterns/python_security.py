"""Python that lets data run as code."""

from tree_sitter import Node

from interlinked_harness.checks.inline.built_strings import comes_from_outside, varies
from interlinked_harness.checks.inline.pattern import Finder, Pattern, Scope, SourceFile, each
from interlinked_harness.checks.inline.python_calls import argument, calls_to, keyword
from interlinked_harness.checks.inline.shapes import callee_of, field_text, kind_of, unexcused
from interlinked_harness.core.syntax.profiles import PYTHON
from interlinked_harness.core.syntax.source import text_of

_UNSAFE_LOADERS = ("", "Loader", "CLoader", "UnsafeLoader", "CUnsafeLoader")
_STARTERS = ("run", "call", "check_call", "check_output", "Popen")
_XML_PARSERS = (
    *(f"{module}.{name}" for module in ("xml.etree.ElementTree", "lxml.etree") for name in ("parse", "fromstring")),
    *(f"xml.{module}.{name}" for module in ("dom.minidom", "dom.pulldom", "sax") for name in ("parse", "parseString")),
)


def _has_varying_argument(call: Node, file: SourceFile) -> bool:
    return varies(argument(call))


def _gives_the_shell_a_value(call: Node, file: SourceFile) -> bool:
    return kind_of(keyword(call, "shell")) == "true" and varies(argument(call, 0, "args"))


def _has_unsafe_loader(call: Node, file: SourceFile) -> bool:
    # ruamel's loader object is called `yaml` by custom, and is safe.
    return text_of(argument(call, 1, "Loader")).rpartition(".")[2] in _UNSAFE_LOADERS and "ruamel" not in file.text


def _loads_foreign_data(*modules: str) -> Finder:
    """Make a finder for these modules' `load` and `loads` calls on data that may be untrusted.

    A file that also dumps is taken to read back its own data, unless the names say otherwise.
    """
    loads = calls_to(*(f"{module}.{name}" for module in modules for name in ("load", "loads")))
    dumps = calls_to(*(f"{module}.{name}" for module in modules for name in ("dump", "dumps", "Pickler")))

    def find(file: SourceFile) -> list[Node]:
        is_foreign = comes_from_outside if any(dumps(file)) else varies
        return [call for call in loads(file) if is_foreign(argument(call))]

    return unexcused(find)


def _resolves_entities(node: Node, file: SourceFile) -> bool:
    if node.type == "keyword_argument":
        return field_text(node, "name") == "resolve_entities" and field_text(node, "value") == "True"
    return (
        callee_of(node).endswith(".setFeature")
        and "feature_external_" in text_of(argument(node))
        and text_of(argument(node, 1)) in ("True", "1")
    )


def _parses_foreign_xml(call: Node, file: SourceFile) -> bool:
    return comes_from_outside(argument(call)) and not argument(call, 1, "parser")


PATTERNS = (
    Pattern(
        id="ubs_subprocess_shell_true",
        file_types=PYTHON,
        find=unexcused(calls_to(*(f"subprocess.{name}" for name in _STARTERS), where=_gives_the_shell_a_value)),
        message="With shell=True, a value in the command can run other commands. Pass a list, without the shell.",
        flags=(
            'import subprocess\nsubprocess.run(f"wc -l {file_name}", shell=True)',
            "from subprocess import check_output as output\noutput(command, shell=True)",
        ),
        ignores=(
            'subprocess.run("ls | wc -l", shell=True)',
            'subprocess.run(f"wc -l {shlex.quote(name)}", shell=True)',
            'subprocess.run(["wc", name])',
            "runner.run(command, shell=True)",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("shell=", "shell ="),
    ),
    Pattern(
        id="ubs_os_system_tainted",
        file_types=PYTHON,
        find=unexcused(calls_to("os.system", "os.popen", where=_has_varying_argument)),
        message="A value in this shell command can run other commands. Pass a list to subprocess.run.",
        flags=('import os\nos.system("wc -l " + file_name)', "from os import popen\npopen('wc -l %s' % name)"),
        ignores=('os.system("clear")', "os.system(CLEAR)", "platform.system()", "# os.system(command)"),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("system", "popen"),
    ),
    Pattern(
        id="ubs_yaml_unsafe_load",
        file_types=PYTHON,
        find=unexcused(
            calls_to("yaml.load", "yaml.load_all", where=_has_unsafe_loader),
            calls_to("yaml.unsafe_load", "yaml.unsafe_load_all"),
        ),
        message="This YAML loader lets the document run arbitrary code. Use yaml.safe_load.",
        flags=("import yaml\nloaded = yaml.unsafe_load(text)", "yaml.load(text)", "yaml.load(f, Loader=yaml.Loader)"),
        ignores=(
            "yaml.safe_load(text)",
            "yaml.load(text, Loader=yaml.CSafeLoader)",
            "from yaml import SafeLoader as Safe\nyaml.load(text, Safe)",
            "from ruamel.yaml import YAML\nyaml = YAML()\nyaml.load(text)",
        ),
        scope=Scope.SOURCE,
        weight=0.85,
        clues=("yaml",),
    ),
    Pattern(
        id="ubs_pickle_untrusted_load",
        file_types=PYTHON,
        find=_loads_foreign_data("pickle", "cPickle", "dill", "cloudpickle"),
        message="Unpickling can run arbitrary code. Use JSON for data that this program did not write itself.",
        flags=("import pickle\nloaded = pickle.loads(request.body)", "from pickle import load\nload(file)"),
        ignores=("pickle.loads(pickle.dumps(cart))", "pickle.dump(cart, file)\npickle.load(file)", "json.loads(body)"),
        scope=Scope.SOURCE,
        weight=0.7,
        clues=("ickle", "dill"),
    ),
    Pattern(
        id="ubs_marshal_load",
        file_types=PYTHON,
        find=_loads_foreign_data("marshal"),
        message="marshal is not safe on data that this program did not write itself. Use JSON.",
        flags=("import marshal\nloaded = marshal.loads(request.body)", "marshal.load(file)"),
        ignores=("marshal.dump(code, file)\nmarshal.load(file)", "from . import marshal\nmarshal.load(file)"),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("marshal",),
    ),
    Pattern(
        id="ubs_shelve_open",
        file_types=PYTHON,
        find=unexcused(calls_to("shelve.open", where=_has_varying_argument)),
        message="A shelf is unpickled, so whoever chooses this file can run code. Use sqlite3 or JSON.",
        flags=("import shelve\nshelf = shelve.open(file_name)", "import shelve as db\ndb.open(f'{user}.db')"),
        ignores=("shelve.open('cache.db')", "shelve.open(CACHE_FILE)", "gzip.open(shelve_path)"),
        scope=Scope.SOURCE,
        clues=("shelve",),
    ),
    Pattern(
        id="ubs_tempfile_mktemp_race",
        file_types=PYTHON,
        find=unexcused(calls_to("tempfile.mktemp")),
        message="Another process can take the name that mktemp gives. Use NamedTemporaryFile, mkstemp or mkdtemp.",
        flags=("import tempfile\nscratch = tempfile.mktemp()", "from tempfile import mktemp\nmktemp('.csv')"),
        ignores=("tempfile.mkstemp()", "tmp_path_factory.mktemp('data')", "'tempfile.mktemp()'"),
        scope=Scope.SOURCE,
        weight=0.7,
        clues=("mktemp",),
    ),
    Pattern(
        id="ubs_xml_external_entity",
        file_types=PYTHON,
        find=unexcused(
            each("keyword_argument", "call", where=_resolves_entities),
            calls_to(*_XML_PARSERS, where=_parses_foreign_xml),
        ),
        message="Entities in XML from outside can read files or exhaust memory. Parse it with defusedxml.",
        flags=(
            "import xml.etree.ElementTree as Tree\ndocument = Tree.fromstring(request.body)",
            "from lxml import etree\netree.XMLParser(resolve_entities=True)",
            "import xml.sax\nparser.setFeature(xml.sax.handler.feature_external_ges, True)",
        ),
        ignores=(
            "from defusedxml import ElementTree\nElementTree.fromstring(request.body)",
            "from xml.etree import ElementTree\nElementTree.parse(report_path)",
            "from lxml import etree\netree.fromstring(request.body, etree.XMLParser(resolve_entities=False))",
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("xml",),
    ),
)
