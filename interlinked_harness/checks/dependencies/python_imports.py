"""Finds the imported Python packages that a project has neither declared nor installed.

In doubt, a package counts as known.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path

from interlinked_harness.core.project.files import Stamp, read_text, stamp_of

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "*requirements*.txt", "environment.y*ml")
_ALSO_NAME_PACKAGES = (
    "*requirements*.in",
    "requirements/*",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "tox.ini",
    "noxfile.py",
)
# Import names that cannot be guessed from the distribution's, and those that come with a better known package.
_COMES_WITH = """
pil:pillow cv2:opencv sklearn:scikit-learn skimage:scikit-image bs4:beautifulsoup4 attr:attrs git:gitpython
fitz:pymupdf crypto:pycryptodome cryptodome:pycryptodomex mysqldb:mysqlclient google:protobuf grpc:grpcio dns:dnspython
rest_framework:djangorestframework corsheaders:django-cors-headers bson:pymongo gridfs:pymongo mpl_toolkits:matplotlib
pylab:matplotlib gi:pygobject win32api:pywin32 win32com:pywin32 win32con:pywin32 pythoncom:pywin32 wx:wxpython
osgeo:gdal jaxlib:jax botocore:boto3 starlette:fastapi pydantic:fastapi werkzeug:flask
jinja2:flask markupsafe:jinja2 urllib3:requests pydantic_core:pydantic asgiref:django numpy:pandas numpy:scipy
kombu:celery psycopg_pool:psycopg discord:py-cord docutils:sphinx click:typer
"""
_DISTRIBUTIONS = [tuple(each.split(":")) for each in _COMES_WITH.split()]
_IN_MOST_ENVIRONMENTS = frozenset(("setuptools", "pkgresources", "pip", "typingextensions", "pytest"))
_WORD = re.compile(r"[a-z][\w.-]*")


def unknown(packages: Collection[str], importer: str, folders: list[Path], programs: Iterable[Path]) -> list[str]:
    """Return the packages that no manifest names and no environment has installed.

    `programs` are the `bin` folders of the project's environments. With no manifest, the result is empty.
    """
    manifests = _existing(folders, _MANIFESTS)
    if not manifests or "# /// script" in importer or "sys.path" in importer:
        return []
    files = (*manifests, *_existing(folders, _ALSO_NAME_PACKAGES))
    named = _IN_MOST_ENVIRONMENTS.union(*(_names_in(str(file), stamp_of(str(file))) for file in files))
    sites = [site for each in programs for site in each.parent.glob("lib/python*/site-packages")]
    undeclared = (name for name in packages if _plain(name) not in named)
    return [name for name in undeclared if not any(any(site.glob(f"*{name}*")) for site in sites)]


def _existing(folders: list[Path], globs: tuple[str, ...]) -> list[Path]:
    return [file for folder in folders for pattern in globs for file in folder.glob(pattern)]


@lru_cache(maxsize=32)
def _names_in(path: str, stamp: Stamp | None) -> frozenset[str]:
    """Guess every import name that the packages mentioned in this file could provide.

    `python-dateutil` may give `dateutil`, `PyYAML` `yaml`, and `django-rest-knox` `rest_knox`.
    """
    words = set(_WORD.findall(read_text(path).lower()))
    names = set()
    for parts in (re.split(r"[-_.]+", word)[:6] for word in words):
        names |= {"".join(parts[start:end]) for start in range(len(parts)) for end in range(start + 1, len(parts) + 1)}
    names |= {variant for name in names for variant in (name.removeprefix("py"), name.removesuffix("py"), name + "s")}
    return frozenset(names | {_plain(name) for name, distribution in _DISTRIBUTIONS if _plain(distribution) in names})


def _plain(name: str) -> str:
    return re.sub(r"[-_.]", "", name.lower())
