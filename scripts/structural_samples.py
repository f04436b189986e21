"""Sample faults that the tests and benchmarks plant.

There is one in each language for each structural check that reports after an edit.
"""

from typing import NamedTuple

_Edit = tuple[dict[str, str], str]  # further files of the project, and the new text


class Fault(NamedTuple):
    check: str
    project: dict[str, str]
    name: str
    text: str


def _both(check: str, python: _Edit, typescript: _Edit) -> list[Fault]:
    return [
        Fault(check, _PYTHON | python[0], "shop/cart.py", python[1]),
        Fault(check, _TYPESCRIPT | typescript[0], "shop/cart.ts", typescript[1]),
    ]


PY, TS = "def total(prices):\n    return sum(prices)\n", "export function total(prices) { return prices.length }\n"
_PYTHON = {
    "pyproject.toml": '[project]\ndependencies = ["PyYAML", "pillow"]\n',
    "shop/__init__.py": "",
    "shop/cart.py": PY,
    "shop/pay.py": "from shop.cart import total\n\n\ndef charge():\n    return total([1])\n",
}
_TYPESCRIPT = {
    "package.json": '{"name": "shop", "dependencies": {"zod": "4"}}',
    "shop/cart.ts": TS,
    "shop/pay.ts": "import { total } from './cart'\nexport const charge = () => total([1])\n",
}
_MATCH = "def {}(shape):\n    match shape.kind:\n        case 'a': return 1\n        case 'b': return 2\n"
_SWITCH = "function {}(shape) {{ switch (shape.kind) {{ case 'a': return 1; case 'b': return 2 }} }}\n"
_TYPED = "from typing import TypedDict\nclass Line(TypedDict):\n    price: int\n"
_TAXED: tuple[_Edit, _Edit] = (
    ({}, PY.replace("prices)", "prices, tax)", 1)),
    ({}, TS.replace("prices)", "prices, tax)")),
)

FAULTS = (
    *_both("export_surface", ({}, PY.replace("total", "add")), ({}, TS.replace("total", "add"))),
    *_both("impact_analysis", *_TAXED),
    *_both("completion_tracking", *_TAXED),
    *_both(
        "import_resolution",
        ({}, f"{PY}def f():\n    from .pay import refund\n"),
        ({}, f"export {{ refund }} from './pay'\n{TS}"),
    ),
    *_both("dead_imports", ({}, f"import yaml\n{PY}"), ({}, f"import {{ z }} from 'zod'\n{TS}")),
    *_both("dead_exports", ({}, f"{PY}def spare():\n    pass\n"), ({}, f"{TS}export const spare = 1\n")),
    *_both("hallucinated_imports", ({}, f"import cartmath\n{PY}cartmath.go()\n"), ({}, f"import 'cart-math'\n{TS}")),
    *_both(
        "duplicate_symbols",
        ({"shop/text.py": "def slugify(): pass\n"}, f"{PY}def slugify(): pass\n"),
        ({"shop/text.ts": "export function slugify() {}\n"}, f"{TS}export function slugify() {{}}\n"),
    ),
    *_both(
        "cross_package_imports",
        (
            {"shop/setup.py": "", "kit/setup.py": "", "kit/kit/__init__.py": "", "kit/kit/_inner.py": "x = 1\n"},
            f"from kit._inner import x\n{PY}print(x)\n",
        ),
        (
            {"shop/package.json": "{}", "kit/package.json": "{}", "kit/a.ts": "export const x = 1\n"},
            f"import {{ x }} from '../kit/a'\n{TS}x()\n",
        ),
    ),
    *_both(
        "undefined_env_vars",
        ({".env.example": "TAX=1\n"}, f"import os\n{PY}os.environ['FEE']\n"),
        ({".env.example": "TAX=1\n"}, f"{TS}process.env.FEE\n"),
    ),
    *_both(
        "new_import_cycle",
        ({}, f"from .pay import charge\n{PY}charge()\n"),
        ({}, f"import {{ charge }} from './pay'\n{TS}charge()\n"),
    ),
    *_both(
        "import_cycles",
        (
            {"shop/cart.py": f"import shop.tax\n{PY}", "shop/tax.py": "import shop.cart\n"},
            f"import shop.tax, shop.pay\n{PY}",
        ),
        (
            {"shop/cart.ts": f"import './tax'\n{TS}", "shop/tax.ts": "import './cart'\n"},
            f"import './tax'; import './pay'\n{TS}",
        ),
    ),
    *_both(
        "interface_change_impact",
        (
            {"shop/cart.py": _TYPED + PY, "shop/a.py": "from shop.cart import Line\nLine()\n"},
            _TYPED.replace("price", "cost") + PY,
        ),
        (
            {
                "shop/cart.ts": f"{TS}export interface Line {{ price: 1 }}\n",
                "shop/a.ts": "import type { Line } from './cart'\nlet a: Line\n",
            },
            f"{TS}export interface Line {{ cost: 1 }}\n",
        ),
    ),
    *_both(
        "test_proximity",
        ({"tests/test_pay.py": "import shop.pay\n", "shop/cart.py": "", "shop/pay.py": "x = 1\n"}, PY),
        ({"shop/cart.test.ts": "import './cart'\n", "shop/cart.ts": "export {}\n"}, TS),
    ),
    *_both(
        "cross_file_switch_discriminant",
        ({"shop/draw.py": _MATCH.format("draw")}, PY + _MATCH.format("_area")),
        ({"shop/draw.ts": _SWITCH.format("draw")}, TS + _SWITCH.format("area")),
    ),
    *_both(
        "single_implementation_interface",
        (
            {"shop/port.py": "class Till(Protocol): ...\n"},
            f"from shop.port import Till\n{PY}class _Drawer(Till): ...\n",
        ),
        (
            {"shop/port.ts": "export interface Till {}\n"},
            f"import type {{ Till }} from './port'\n{TS}class Drawer implements Till {{}}\n",
        ),
    ),
)
