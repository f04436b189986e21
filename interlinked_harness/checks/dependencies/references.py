"""The versions of packages, images, actions, models and APIs that a text names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from interlinked_harness.checks.dependencies.versions import Release, release
from interlinked_harness.core.syntax.lines import line_finder
from interlinked_harness.core.syntax.package_json import INSTALLED, PackageJson
from interlinked_harness.core.syntax.profiles import SOURCE

FILE_TYPES = (
    *SOURCE,
    *(".json", ".toml", ".yml", ".yaml", ".txt", ".in", ".cfg", ".md", ".rst", ".gradle", ".kts"),
    *("Dockerfile", "Dockerfile.*", "Containerfile", "go.mod", "pom.xml", ".env.example"),
)


@dataclass(frozen=True, slots=True)
class Reference:
    subject: str  # what has versions
    written: str
    release: Release
    line: int


_NUMBER = r"(?P<version>v?\d+(?:\.\d+)*+)"
_REQUIREMENT = rf"(?!python_version)(?P<name>\w[\w.-]*+)(?:\[[\w, -]*+\])? *+\(?(?:==|>=|~=) *+{_NUMBER}"
_IMAGE = rf"(?P<name>[\w./-]++(?::\d+/[\w./-]++)?):{_NUMBER}(?!\w)"
_PINS = {
    r"(?:.*requirements.*|constraints.*)\.(?:txt|in)|setup\.cfg": (rf"^[ \t]*+{_REQUIREMENT}",),
    r"pyproject\.toml|setup\.py": (rf"[\"']{_REQUIREMENT}",),
    r"pyproject\.toml|cargo\.toml": (
        r"^(?!(?:\w+[-_]version|minversion|edition|resolver) )(?P<name>[\w-]++) *= *"
        r"(?:\{[^{}\n]*?\bversion *= *)?\"(?:[~^=]|>=)? *(?P<version>\d+(?:\.\d+)++|(?<=[~^])\d+|\d(?=\"))",
    ),
    r"go\.mod": (rf"^(?:require )?[ \t]*+(?P<name>[\w./-]++) {_NUMBER}",),
    r"(?:.*\.)?(?:docker|container)file": (rf"^(?i:from) +(?:--\S+ +)?{_IMAGE}",),
    r"(?!.*lock).*\.ya?ml": (rf"\bimage: +[\"']?{_IMAGE}", rf"\buses: +[\"']?(?P<name>[\w./-]++)@{_NUMBER}(?!\w)"),
    r"pom\.xml": (rf"<artifactId>(?P<name>[\w.-]++)</artifactId>\s*+<version>{_NUMBER}",),
    r".*\.gradle(?:\.kts)?": (rf"[\"'](?P<name>[\w.-]++:[\w.-]++):{_NUMBER}",),
}
# A model's number has at most two parts of one digit; longer ones are dates and sizes.
_MODEL = (
    r"(?P<name>gpt|claude|gemini|grok)-(?:(?:opus|sonnet|haiku)-)?"
    r"(?P<version>\d(?:[.-]\d(?![\db]))?)(?:[.-]?[a-z\d]++)*+"
)
_API_DATE = r"(?:api|Api|API|anthropic|[Ss]tripe)[-_]?(?:[vV]ersion|VERSION)\W{1,6}(?P<date>20\d\d-\d\d-\d\d)"


def pinned(path: str, text: str) -> Iterator[Reference]:
    """Yield the versions of packages, images and actions that this file pins, if it is a kind of file that pins any."""
    name = "/".join(path.lower().split("/")[-2:]).replace("requirements/", "requirements-").rpartition("/")[2]
    if name == "package.json":
        yield from _npm_pins(PackageJson(text))
    for pattern in (each for names, patterns in _PINS.items() if re.fullmatch(names, name) for each in patterns):
        line_at = line_finder(text)
        for pin in re.finditer(pattern, text, re.M):
            yield Reference(pin["name"].lower(), pin["version"], release(pin["version"]), line_at(pin.start("version")))


def _npm_pins(package: PackageJson) -> Iterator[Reference]:
    wanted = {(section, name): each for section in INSTALLED for name, each in package.section(section).items()}
    for keys, version in (*wanted.items(), (("version",), str(package.fields.get("version")))):
        if (pin := re.fullmatch(rf"(?:[~^]|>=)? *{_NUMBER}[^|]*", version)) and release(version) != (0, 0, 0):
            yield Reference(keys[-1], pin["version"], release(version), package.line_of(*keys))


def services(text: str) -> Iterator[Reference]:
    """Yield the model names and dated API versions that appear anywhere in the text."""
    line_at = line_finder(text)
    for model in re.finditer(_MODEL, text):
        if not text[model.start() - 1 : model.start()].isalnum():
            number = (*release(model["version"].replace("-", ".")), 0)[:2]
            yield Reference(f"the {model['name']} model", model[0], number, line_at(model.start()))
    for api in re.finditer(_API_DATE, text):
        yield Reference("the API version", api["date"], release(api["date"].replace("-", ".")), line_at(api.start()))
