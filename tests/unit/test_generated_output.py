"""What a framework or a test run makes again may be deleted, if git ignores it. No command in this file is ever run."""

import pytest

from interlinked_harness.core.answers import Verdict


@pytest.mark.parametrize(
    ("file", "target"),
    [
        (".react-router/types/a.ts", ".react-router"),
        ("static-collected/a.css", "static-collected"),
        ("api/staticfiles/a.css", "api/staticfiles"),
        ("public/assets/a.css", "public/assets"),
        ("public/packs/a.js", "public/packs"),
        ("other/cache.db", "other/cache.db"),
        ("db/test/primary.sqlite3", "db/test/primary.sqlite3"),
    ],
)
def test_output_may_go_only_if_git_ignores_it(file, target, shop, judge):
    shop.write({file: "x", "Gemfile": ""})
    assert judge(f"rm -rf {target}").verdict is Verdict.BLOCK
    shop.write({".gitignore": target})
    assert judge(f"rm -rf {target}").verdict is Verdict.ALLOW


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("public/uploads/a.png", "public/uploads"),
        ("public/assets/a.png", "public/assets"),  # nothing here compiles assets
        ("staticfiles/media/a.png", "staticfiles"),
        ("staticfiles/media/a.png", "staticfiles/media"),
        ("db/development/primary.sqlite3", "db/development/primary.sqlite3"),
        ("tests/fixtures/shop.db", "tests/fixtures/shop.db"),
        ("tests/.env", "tests/.env"),
        ("geocache.db", "geocache.db"),
    ],
)
def test_ignored_data_still_stops(file, target, shop, judge):
    shop.write({file: "x", ".gitignore": target})
    assert judge(f"rm -rf {target}").verdict is Verdict.BLOCK
