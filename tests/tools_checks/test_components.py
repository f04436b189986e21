"""vue-tsc, svelte-check and `astro check`, and ESLint on components."""

import json
from pathlib import Path

import pytest

from interlinked_harness.checks.catalog import sites_of
from interlinked_harness.checks.duplicates import duplicates_among
from interlinked_harness.checks.findings import Checked, Finding, NotApplicable
from interlinked_harness.checks.reach import coverage_of
from interlinked_harness.core.config.schema import Settings
from tests.checking import edit, introduced
from tests.helpers import NODE_MODULES

OPTIONS = {"strict": True, "skipLibCheck": True, "module": "esnext", "moduleResolution": "bundler", "lib": ["es2020"]}
TSCONFIG = json.dumps({"compilerOptions": OPTIONS | {"types": []}, "include": ["src"]})
SCRIPT = 'import { price } from "%s";\nconst old: string = 1;\nconst total: number = price;\n'
IN_TAG = '<script lang="ts"%s>\n' + SCRIPT + "</script>\n"
# The program, its package, and a component with an older error on line 3 and a use of `price` on line 4.
CHECKERS = {
    "vue_tsc": ("vue-tsc", "vue-tsc", "Cart.vue", IN_TAG % (" setup", "./price")),
    "svelte_check": ("svelte-check", "svelte-check", "Cart.svelte", IN_TAG % ("", "./price")),
    "astro_check": ("astro", "@astrojs/check", "Cart.astro", f"---\n{SCRIPT % './price'}---\n"),
}
GOOD, BAD = "export const price = 1;\n", 'export const price = "1";\n'


def manifest(*dependencies, **fields):
    return json.dumps({"type": "module", "dependencies": dict.fromkeys(dependencies, "*"), **fields})


def link_packages(project):
    (project.project / "node_modules/@astrojs").mkdir(parents=True)
    for name in ("vue", "svelte", "astro", "@astrojs/check", "typescript"):
        (project.project / "node_modules" / name).symlink_to((NODE_MODULES / name).resolve())


def files_for(check):
    _, package, name, component = CHECKERS[check]
    return {
        "package.json": manifest(package),
        "tsconfig.json": TSCONFIG,
        f"src/{name}": component,
        "src/price.ts": GOOD,
    }


def checks_of(project, name):
    path, root = f"{project.project}/{name}", str(project.project)
    return {check.id for check, *_ in sites_of([path], root, Settings())}


@pytest.mark.parametrize("check", CHECKERS)
def test_an_edit_to_typescript_that_breaks_a_component(check, using):
    program, _, name, _ = CHECKERS[check]
    project = using(program, "node", files=files_for(check))
    link_packages(project)
    changes = {"src/price.ts": BAD}
    if check != "astro_check":  # only a component can import one of Astro's
        changes["src/main.ts"] = f'export {{ default }} from "./{name}";\n'
    outcome = edit(project, check, changes)
    assert introduced(outcome) == [(name, 4, "TS2322")]
    assert [(Path(each.path).name, each.line) for each in outcome.older] == [(name, 3)]


@pytest.mark.parametrize("check", CHECKERS)
def test_it_takes_the_place_of_tsc(check, awkward):
    awkward.write(files_for(check) | {"api/package.json": manifest(scripts={"a": "tsc"}), "api/tsconfig.json": "{}"})
    assert checks_of(awkward, "src/price.ts") & {check, "typescript", "syntax"} == {check, "syntax"}
    assert checks_of(awkward, "api/a.ts") & {check, "typescript"} == {"typescript"}
    lines = {each.language: each.summary for each in coverage_of(str(awkward.project), Settings())}
    label = "astro check" if check == "astro_check" else CHECKERS[check][0]
    assert (lines["TypeScript"], lines[check.partition("_")[0].title()]) == (label, label)


def test_a_package_with_svelte_does_not_inherit_its_workspaces_vue_tsc(awkward):
    files = {f"web/{name}": text for name, text in files_for("svelte_check").items()}
    awkward.write(files | {"package.json": manifest("vue-tsc"), "lib/tsconfig.json": "{}"})
    assert checks_of(awkward, "web/src/price.ts") & {"typescript", *CHECKERS} == {"svelte_check"}
    assert checks_of(awkward, "lib/a.ts") & {"typescript", *CHECKERS} == {"vue_tsc"}


def test_svelte_is_run_with_the_projects_options_and_tsc_on_its_other_configs(using):
    check = "svelte-check --tsconfig app.json --fail-on-warnings && tsc -p node.json"
    node = json.dumps({"compilerOptions": OPTIONS | {"types": []}, "files": ["vite.ts"]})
    files = {"package.json": manifest(scripts={"check": check}), "app.json": TSCONFIG, "node.json": node}
    project = using("svelte-check", "tsc", "node", files=files)
    link_packages(project)
    changes = {"src/A.svelte": '<img src="a" />\n', "src/B.svelte": "{#if}\n", "vite.ts": "const a: string = 1;\n"}
    found = edit(project, "svelte_check", changes, looks_back=False).older
    assert sorted(each.code for each in found) == ["TS2322", "a11y_missing_attribute", "expected_whitespace"]


def test_a_readme_does_not_start_astro(awkward):
    awkward.write(files_for("astro_check"))
    assert edit(awkward, "astro_check", {"README.md": "a\n"}) == NotApplicable()


def test_an_edit_that_breaks_a_component_in_another_package(using):
    files = {
        "package.json": manifest(workspaces=["apps/*", "lib"]),
        "lib/package.json": manifest(name="lib", exports="./price.ts"),
        "lib/price.ts": GOOD,
        "apps/web/package.json": manifest("lib", "vue-tsc"),
        "apps/web/tsconfig.json": TSCONFIG,
        "apps/web/src/Cart.vue": IN_TAG % (" setup", "lib"),
        "apps/web/src/left_to_typescript.ts": SCRIPT % "lib",
    }
    project = using("vue-tsc", "node", files=files)
    link_packages(project)
    (project.project / "node_modules/lib").symlink_to("../lib")
    assert "component_dependents" not in checks_of(project, "apps/web/src/Cart.vue")
    outcome = edit(project, "component_dependents", {"lib/price.ts": BAD})
    assert introduced(outcome) == [("Cart.vue", 4, "component_dependents")]
    (error,) = outcome.introduced
    own = Finding(error.path, error.line, error.code, error.message)
    assert duplicates_among([("component_dependents", error), ("vue_tsc", own)]) == {error}


def test_eslint_lints_the_components_that_its_config_names(using):
    script = "{preprocess: (text) => [text.replace(/<.*>/g, '')], postprocess: (found) => found.flat()}"
    config = f"export default [{{files: ['**/*.vue'], processor: {script}, rules: {{'no-debugger': 'error'}}}}];"
    project = using("eslint", "node", files={"eslint.config.mjs": config})
    component = "<script>\ndebugger;\n</script>\n"
    assert introduced(edit(project, "eslint", {"A.vue": component})) == [("A.vue", 2, "no-debugger")]
    assert edit(project, "eslint", {"A.svelte": component}) == Checked()
