"""A refusal suggests the project's own tools and the call's own files. The commands are only text for the guard."""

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
        (["a`b/a.py", "a`b/b.py"], "rm -rf 'a`b'", "git rm -r docs"),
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
        *(f"{client} 'DELETE FROM carts WHERE id = 7'" for client in alternatives.SQL_CLIENTS.values()),
    }
    assert [each for each in commands if judge(each).verdict is not Verdict.ALLOW] == []
