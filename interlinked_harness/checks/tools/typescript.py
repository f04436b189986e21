"""TypeScript's type errors: from a warm server where there is one, else from the command line."""

from interlinked_harness.checks.check import Check, Past
from interlinked_harness.checks.earlier_view import in_view
from interlinked_harness.checks.inspection import Inspection
from interlinked_harness.checks.result_cache import Look
from interlinked_harness.checks.tools import tsc
from interlinked_harness.checks.usage import nearest
from interlinked_harness.syntax.profiles import TS


def _inspect(inspection: Inspection) -> Look:
    from interlinked_harness.checks.warm import keeper, typescript  # the hook imports this module, and needs neither

    return keeper.warm_or_cold(inspection, typescript.WarmTypeScript, lambda cold: in_view(cold, tsc.inspect))


CHECKS = (
    Check(
        id="typescript",
        description="tsserver, or TypeScript 7's language server",
        file_types=TS,
        locate=lambda file, tree: nearest("tsconfig.json", file=file, tree=tree),
        needs="a tsconfig.json that includes the file",
        inspect=_inspect,
        timeout_ms=60_000,
        past=Past.OVERLAY,
        whole_folder=True,
        stays_warm=True,
    ),
)
