"""A name that a Python module has lost, when that module also makes names up at run time."""

import pytest

from interlinked_harness.checks.findings import Background
from tests.checking import edit

HEAD = "def __getattr__(name):\n"
REFUSES = "    raise AttributeError(name)\n"
SHIMS = {
    "proven": [
        "import sys\ndef a(name):\n    module = sys.modules[name]\n",
        "import sys\nsys.modules['old'] = sys\n",
        f"{HEAD}    if name == 'other':\n        return 1\n{REFUSES}",
        f"__all__ = ['total']\nLABELS = ['total']\n{HEAD}    if name in ('a', 'b'):\n        return 1\n{REFUSES}",
        f"OLD = {{'a': 1}}\n{HEAD}    if name not in OLD:\n    {REFUSES}    return globals()[name]\n",
        f"OLD = {{'a': 1}}\n{HEAD}    new = OLD.get(name)\n    if new is not None:\n        return new\n{REFUSES}",
        f"OLD = {{'a': 1}}\n{HEAD}    try:\n        return OLD[name]\n    except KeyError:\n    {REFUSES}",
    ],
    "guess": [
        f"import math\n{HEAD}    return getattr(math, name)\n",
        f"OLD = {{'a': 1}}\nOLD.update(more())\n{HEAD}    if name in OLD:\n        return 1\n{REFUSES}",
        f"{HEAD}    if name.startswith('to'):\n        return 1\n{REFUSES}",
        "globals().update(made())\n",
        "import enum\n@enum.global_enum\nclass Flag(enum.Enum):\n    total = 1\n",
        "from math import *\n",
    ],
    "served": [
        f"{HEAD}    if name == 'total':\n        return 1\n{REFUSES}",
        f"OLD = {{}}\nOLD['total'] = 1\ndef find(name):\n    return OLD[name]\n{HEAD}    return find(name)\n",
        f"from shop import sums\n{HEAD}    return getattr(sums, name)\n",
        f"from shop.moved import MOVED\n{HEAD}    return MOVED[name]\n",
        "import sys\nsetattr(sys.modules[__name__], 'total', 1)\n",
    ],
}


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "windows"])
def test_a_lost_name_is_reported_unless_the_shim_serves_it(awkward, saved):
    shims = {f"{fate}{number}": text for fate, texts in SHIMS.items() for number, text in enumerate(texts)}
    awkward.write({"shop/__init__.py": "", "shop/sums.py": "total = 1\n", "shop/moved.py": "MOVED = {'total': 1}\n"})
    awkward.write({f"shop/{name}.py": saved(f"{text}def total(): ...\n") for name, text in shims.items()})
    awkward.write({f"shop/uses_{name}.py": f"from shop.{name} import total\n" for name in shims})
    changes = {f"shop/{name}.py": saved(text) for name, text in shims.items()}
    outcome = edit(awkward, "export_surface", changes, background=Background())
    told = {each.path.rpartition("uses_")[2][:-3]: "guess" if each.score else "proven" for each in outcome.introduced}
    assert {name: told.get(name, "served") for name in shims} == {name: name[:-1] for name in shims}
