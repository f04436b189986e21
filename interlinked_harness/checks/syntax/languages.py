"""The languages and formats that a file's name can tell, and which parser reads each."""

from collections.abc import Callable
from typing import NamedTuple

from interlinked_harness.checks.syntax import grammars, parsers, shell
from interlinked_harness.checks.syntax.grammars import Grammar
from interlinked_harness.checks.syntax.source import Fault, Source
from interlinked_harness.core.syntax.profiles import CUDA, JS, PYTHON, TS


class Language(NamedTuple):
    name: str
    file_types: tuple[str, ...]  # endings, or whole names
    faults_in: Callable[[Source], list[Fault]] | None = None  # None if the `syntax` check does not read it
    is_data: bool = False


_XML = (".xml", ".xsd", ".xsl", ".xslt", ".svg", ".xaml", ".resx", ".csproj", ".fsproj", ".vbproj")

LANGUAGES = (
    Language("Python", PYTHON),
    Language("TypeScript", TS, grammars.typescript_faults),
    Language("JavaScript", JS, Grammar("tsx").faults_in),
    Language("Go", (".go",), Grammar("go").faults_in),
    Language("Rust", (".rs",), Grammar("rust").faults_in),
    Language("Java", (".java",), Grammar("java").faults_in),
    Language("Kotlin", (".kt", ".kts"), Grammar("kotlin").faults_in),
    Language("Scala", (".scala", ".sbt"), Grammar("scala").faults_in),
    Language("C#", (".cs",), Grammar("c_sharp").faults_in),
    Language("Swift", (".swift",), Grammar("swift").faults_in),
    Language("C", (".c",), Grammar("c", only_brackets=True).faults_in),
    Language("C++", (".cpp", ".cc", ".cxx", ".hpp", ".hxx", ".hh"), Grammar("cpp", only_brackets=True).faults_in),
    Language("C headers", (".h",), Grammar("cpp", only_brackets=True).faults_in),
    Language("CUDA", CUDA, Grammar("cuda", only_brackets=True).faults_in),
    Language("Ruby", (".rb", ".rake", ".gemspec", "config.ru", "Gemfile", "Rakefile"), Grammar("ruby").faults_in),
    Language("PHP", (".php",), Grammar("php").faults_in),
    Language("Lua", (".lua",), Grammar("lua").faults_in),
    Language("Elixir", (".ex", ".exs"), Grammar("elixir").faults_in),
    Language("Terraform", (".tf", ".tfvars", ".hcl"), Grammar("hcl").faults_in),
    Language("Shell", (".sh", ".bash"), shell.faults_in),
    Language("CSS", (".css", ".scss", ".less")),
    Language("SQL", (".sql",)),
    Language("JSON", (".json", ".jsonc", ".ipynb"), parsers.json_faults, is_data=True),
    Language("YAML", (".yml", ".yaml"), parsers.yaml_faults, is_data=True),
    Language("TOML", (".toml", "Pipfile"), parsers.toml_faults, is_data=True),
    Language("XML", _XML, parsers.xml_faults, is_data=True),
    Language("INI", (".ini", *parsers.READ_BY_CONFIGPARSER), parsers.ini_faults, is_data=True),
    # These are here so that a project can be told that nothing reads them.
    Language("Astro", (".astro",)),
    Language("Clojure", (".clj", ".cljs", ".cljc")),
    Language("Dart", (".dart",)),
    Language("Dockerfile", ("Dockerfile", ".dockerfile", "Containerfile")),
    Language("Erlang", (".erl", ".hrl")),
    Language("F#", (".fs", ".fsx")),
    Language("Fish", (".fish",)),
    Language("Fortran", (".f90", ".f95")),
    Language("GraphQL", (".graphql", ".gql")),
    Language("Groovy", (".groovy", ".gradle")),
    Language("Haskell", (".hs",)),
    Language("HTML", (".html", ".htm")),
    Language("Julia", (".jl",)),
    Language("KornShell", (".ksh",)),
    Language("Makefile", ("Makefile", "GNUmakefile", ".mk")),
    Language("Nix", (".nix",)),
    Language("Objective-C", (".m", ".mm")),
    Language("OCaml", (".ml", ".mli")),
    Language("Perl", (".pl", ".pm")),
    Language("PowerShell", (".ps1", ".psm1")),
    Language("Protobuf", (".proto",)),
    Language("R", (".r",)),
    Language("Shaders", (".cl", ".metal", ".hlsl", ".wgsl", ".glsl")),
    Language("Solidity", (".sol",)),
    Language("Svelte", (".svelte",)),
    Language("Vue", (".vue",)),
    Language("Zig", (".zig",)),
    Language("Zsh", (".zsh",)),
)

_BY_TYPE = {kind.lower(): language for language in LANGUAGES for kind in language.file_types}


def language_of(path: str) -> Language | None:
    name = path.rpartition("/")[2].lower()
    is_dockerfile = name.startswith("dockerfile.") and not name.endswith((".dockerignore", ".md"))
    found = _BY_TYPE.get(name) or _BY_TYPE.get(name[max(name.rfind("."), 0) :])
    return found or (_BY_TYPE["dockerfile"] if is_dockerfile else None)
