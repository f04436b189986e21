"""An edit to one package of a TypeScript workspace is followed into the packages that use it."""

import json
import subprocess

import pytest

from interlinked_harness.checks.warm import keeper, typescript, typescript_users
from interlinked_harness.core.jobs import Obstacle
from tests.checking import edit, introduced
from tests.unit.test_warm_checkers import OPTIONS, PROGRAMS, servers, using

POST = "export const post = { title: 'a' };\nexport default 1;\n"
RENAMED = {"db/src/post.ts": POST.replace("title", "heading")}


@pytest.fixture(autouse=True)
def _no_servers_left():
    yield
    keeper.stop_all()


def add_package(box, name, needs, files):
    options = OPTIONS | {"skipLibCheck": True, "noEmit": False, "declaration": True, "outDir": "dist", "rootDir": "src"}
    exports = {".": {"types": "./dist/index.d.ts", "default": "./dist/index.js"}}
    box.write(
        {
            f"{name}/tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
            f"{name}/package.json": json.dumps(
                {"name": name, "exports": exports, "dependencies": dict.fromkeys(needs, "*")}
            ),
            **{f"{name}/src/{file}": text for file, text in files.items()},
        }
    )
    (box.project / "node_modules" / name).symlink_to(f"../{name}")


def workspace(box, tool="typescript", *, built=("db", "api")):
    """The app uses the types of db only through api, and has one older error."""
    using(box, tool)
    box.write({".gitignore": "node_modules\ndist\n.venv\n"})
    index = "export * from './post';\nexport { default } from './post';\n"
    add_package(box, "db", [], {"index.ts": index, "post.ts": POST})
    add_package(
        box, "api", ["db"], {"index.ts": "import one, { post } from 'db';\nexport const get = () => one && post;\n"}
    )
    use = "import { get } from 'api';\nconst got = get();\ngot && got.title;\nget(1);\n"
    add_package(box, "app", ["api"], {"index.ts": use})
    for name in built:
        subprocess.run([PROGRAMS["typescript7"], "--project", box.project / name], check=True)


@pytest.mark.parametrize("tool", ["typescript", "typescript7"])
def test_users_of_built_declarations_are_checked_against_the_source(tool, awkward):
    workspace(awkward, tool)
    outcome = edit(awkward, "typescript", RENAMED)
    assert (introduced(outcome), outcome.gap) == ([("index.ts", 3, "TS2339")], "")
    follows = (awkward.project / "app/src/index.ts").read_text().replace("title", "heading")
    assert introduced(edit(awkward, "typescript", {"app/src/index.ts": follows})) == []


def test_a_deletion_is_compared_with_the_whole_workspace_as_it_was(awkward):
    workspace(awkward)
    outcome = edit(awkward, "typescript", {"db/src/post.ts": None})
    assert [each.code for each in outcome.introduced if "/api/" in each.path] == ["TS2614"]
    assert [each.code for each in outcome.older] == ["TS2554"]


def test_a_package_that_was_never_built_says_so_if_its_declarations_change(awkward):
    workspace(awkward, built=())
    assert edit(awkward, "typescript", {"db/src/post.ts": f"// A note.\n{POST}"}).gap == ""
    assert edit(awkward, "typescript", RENAMED).gap.startswith("api imports this package, and cannot see its source")


def test_an_example_that_depends_on_the_published_package_is_no_user(awkward):
    workspace(awkward, built=())
    (awkward.project / "node_modules/db").unlink()
    assert edit(awkward, "typescript", RENAMED).gap == ""


def test_users_past_the_limit_are_named(awkward, monkeypatch):
    monkeypatch.setattr(typescript_users, "_MOST_USERS", 1)
    workspace(awkward)
    assert edit(awkward, "typescript", RENAMED).gap == "1 more may use this project, past the limit of 1: app"


def test_a_config_in_the_same_folder_does_not_count_towards_the_limit(awkward, monkeypatch):
    monkeypatch.setattr(typescript_users, "_MOST_USERS", 2)
    workspace(awkward)
    tests = {"extends": "./tsconfig.json", "compilerOptions": {"rootDir": "."}, "include": ["test"]}
    awkward.write(
        {
            "db/tsconfig.build.json": (awkward.project / "db/tsconfig.json").read_text(),
            "db/tsconfig.test.json": json.dumps(tests | {"extends": "./tsconfig.build.json"}),
            "db/tsconfig.json": json.dumps(
                {"files": [], "references": [{"path": f"./tsconfig.{each}.json"} for each in ("build", "test")]}
            ),
            "db/test/post.ts": "import { post } from '../src/post';\npost.title;\n",
        }
    )
    outcome = edit(awkward, "typescript", RENAMED)
    assert (introduced(outcome), outcome.gap) == ([("index.ts", 3, "TS2339"), ("post.ts", 2, "TS2339")], "")


def test_a_project_that_begins_to_use_the_package_later_is_followed(awkward):
    workspace(awkward)
    add_package(awkward, "late", ["db"], {"index.ts": "export {};\n"})
    edit(awkward, "typescript", {"db/src/post.ts": f"\n{POST}"})
    awkward.write({"late/src/index.ts": "import { post } from 'db';\npost.title;\n"})
    assert ("index.ts", 2, "TS2339") in introduced(edit(awkward, "typescript", RENAMED))


@pytest.mark.parametrize("tool", ["typescript", "typescript7"])
def test_a_project_that_does_not_use_the_package_is_not_judged(tool, awkward):
    workspace(awkward, tool)
    add_package(awkward, "example", ["db"], {"index.ts": "export const older: string = 1;\n"})
    awkward.write({"example/tsconfig.json": json.dumps({"compilerOptions": {"noSuchOption": True}})})
    outcome = edit(awkward, "typescript", {"db/src/post.ts": None})
    assert outcome.introduced
    assert not [each for each in (*outcome.introduced, *outcome.older) if "/example/" in each.path]


def test_a_user_that_has_only_javascript_is_named(awkward):
    workspace(awkward)
    add_package(awkward, "site", ["db"], {"index.js": "import { post } from 'db';\npost.title;\n"})
    awkward.write({"site/tsconfig.json": json.dumps({"compilerOptions": OPTIONS | {"checkJs": True}})})
    assert edit(awkward, "typescript", RENAMED).gap.startswith("site imports this package, and has no TypeScript file")


def test_a_merge_says_which_users_could_not_be_followed(awkward):
    workspace(awkward, built=())
    outcome = edit(awkward, "typescript", RENAMED, looks_back=False, merge_sides=("HEAD",))
    assert outcome.gap.startswith("api imports this package")


def test_a_user_with_a_syntax_error_does_not_cost_the_package_its_own_check(awkward):
    workspace(awkward)
    awkward.write({"app/src/broken.ts": "export const = ;\n"})
    outcome = edit(awkward, "typescript", {"db/src/post.ts": POST + "export const wrong: string = 1;\n"})
    assert (introduced(outcome), outcome.gap[:22]) == ([("post.ts", 3, "TS2322")], "app uses this project,")


def test_the_command_line_alone_does_not_call_a_workspace_clean(awkward):
    workspace(awkward)
    assert edit(awkward, "typescript", RENAMED, most_mb=0).gap.startswith("api uses this project")


def test_all_packages_share_one_server_and_each_hears_only_of_its_own_users(awkward):
    workspace(awkward)
    add_package(awkward, "apart", [], {"index.ts": "export const = ;\n"})
    assert [each.halts for each in edit(awkward, "typescript", {"apart/src/other.ts": "export {};\n"}).older][:1] == [
        True
    ]
    assert introduced(edit(awkward, "typescript", RENAMED)) == [("index.ts", 3, "TS2339")]
    assert introduced(edit(awkward, "typescript", {"api/src/new.ts": "export const a: 1 = 2;\n"})) == [
        ("new.ts", 1, "TS2322")
    ]
    assert len(servers()) == 1


def test_a_run_that_pauses_loses_nothing(awkward, monkeypatch):
    workspace(awkward)
    edit(awkward, "typescript", {"db/src/post.ts": POST})
    monkeypatch.setattr(typescript, "_SLICE_S", -1)
    assert edit(awkward, "typescript", RENAMED, may_pause=True).obstacle is Obstacle.PAUSED
    awkward.write({"db/src/post.ts": POST})
    assert introduced(edit(awkward, "typescript", RENAMED)) == [("index.ts", 3, "TS2339")]
