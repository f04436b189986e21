"""A refusal suggests the project's own tools and the call's own files. The commands are only text for the guard."""

import re

import pytest

from interlinked_harness.core.answers import Verdict
from interlinked_harness.guard import alternatives


@pytest.mark.parametrize(
    ("files", "command", "suggested"),
    [
        ([], "python manage.py flush --noinput", "python manage.py migrate"),
        ([], "python manage.py migrate shop zero", "python manage.py migrate"),
        ([], "uv run alembic downgrade base", "uv run alembic upgrade head"),
        (["pnpm-lock.yaml"], "pnpm prisma migrate reset", "pnpm exec prisma migrate deploy"),
        (["manage.py"], "make reset-db", "python manage.py migrate"),
        ([], "pnpm db:reset", "pnpm run db:migrate"),
        ([], "python manage.py shell -c 'Order.objects.all().delete()'", "python manage.py shell -c 'Cart"),
        (["pnpm-lock.yaml"], "rm -rf node_modules", "pnpm install --frozen-lockfile"),
        (["web/yarn.lock", "web/node_modules/a/a.js"], "rm -rf web/node_modules", "yarn install"),
        (["uv.lock"], "echo x > uv.lock", "uv lock"),
        ([], "pip install -i https://packages.example.com/simple left", "pip install -r requirements.txt"),
        ([], "sqlite3 data/app.db 'DELETE FROM users'", "sqlite3 shop.db 'DELETE FROM carts WHERE id = 7'"),
        ([], "rm -rf src", "git rm -r src`"),
        (["my src/a.py", "my src/b.py"], "rm -rf 'my src'", "git rm -r 'my src'"),
        ([], "rm -rf dist src", "git rm -r src`"),
        ([], "rm -rf data", "mv data data.old`"),
        ([], "fly ssh console -C 'npx prisma migrate reset --force'", "npx prisma migrate deploy`"),
        ([], "php bin/console doctrine:schema:drop --force", "php bin/console doctrine:migrations:migrate`"),
        ([], "RAILS_ENV=production bin/rails db:rollback", "bin/rails db:migrate`"),
        ([], "RAILS_ENV=production bin/rails db:seed", "DATABASE_URL=postgres://localhost/shop bin/rails db:seed`"),
        ([], "git clean -fd", "git stash push -u`"),
        ([], "git clean -fdx", "git clean -ndx`"),
        ([], "cat api/.env.local", "cut -d= -f1 api/.env.local`"),
        ([], "cat service-account.json", "jq keys service-account.json`"),
    ],
)
def test_the_suggestion_fits(files, command, suggested, shop, judge):
    shop.commit(dict.fromkeys(files, "x\n")) if files else None
    answer = judge(command)
    assert f"`{suggested}" in "\n".join((answer.reason, *answer.context))


def test_each_command_that_may_be_suggested_passes_the_guard(judge):
    commands = {
        *(command for each in alternatives.MANAGERS.values() for command in (each.installs, each.locks)),
        *(each.format(run="npx") for each in alternatives.MIGRATIONS.values()),
        *alternatives.NAMED_RECORDS.values(),
        *alternatives.SEEDS.values(),
        *(f"{client} 'DELETE FROM carts WHERE id = 7'" for client in alternatives.SQL_CLIENTS.values()),
    }
    assert [each for each in commands if judge(each).verdict is not Verdict.ALLOW] == []


@pytest.mark.parametrize(
    ("command", "fitting", "unfitting"),
    [
        ("rm -rf uploads", "It holds 2 files, none of them in git: a.png, b/c.png.", "git rm"),
        ("rm -rf src", "3 files, 1 of them not in git: draft.py, and 1 with uncommitted changes: app.py.", "docs"),
        ("rm -rf 'a`b'", "It holds 1 file", "git rm"),
        ("rm src/*.py", "Delete individual files by name", "docs"),
        ("cat config/master.key", "`ls -l config/master.key`", "cut"),
        ("cat config/database.yml", "`ls -l config/database.yml`", "cut"),
        ("ssh web cat /srv/shop/master.key", "ask the person", "cut"),
        ("git clean -fdX", "`git clean -ndX`", "stash"),
        ("git checkout Gemfile.lock", "`git stash push -- Gemfile.lock`", "app.py"),
        ("cd src && git checkout HEAD -- ../Gemfile.lock", "`git stash push -- Gemfile.lock`", "app.py"),
        ("git worktree remove --force ../other", "Commit or stash", "app.py"),
    ],
)
def test_the_advice_is_about_what_was_matched_and_can_be_followed(command, fitting, unfitting, shop, judge):
    shop.write({".gitignore": "uploads/\nconfig/\n", "Gemfile.lock": "one\n"})
    shop.git("add", ".gitignore", "Gemfile.lock")
    shop.git("commit", "--message", "Add gems")
    shop.write(dict.fromkeys(("uploads/a.png", "uploads/b/c.png", "a`b/a.py", "Gemfile.lock"), "two\n"))
    shop.write({"config/master.key": "0f" * 16, "config/database.yml": "password: k8Rw2mZq7Lx4Tn9vB3\n"})
    advice = judge(command).reason.splitlines()[2]
    assert fitting in advice
    assert unfitting not in advice
    assert [each for each in re.findall(r"`([^`]+)`", advice) if judge(each).verdict is not Verdict.ALLOW] == []


def test_a_large_folder_is_not_counted_to_its_end(shop, judge):
    shop.write({f"uploads/{number}.png": "x" for number in range(501)})
    assert "It holds more than 500 files and folders, none of them in git" in judge("rm -rf uploads").reason
