"""How the guard finds a command's target, from files and config. No command in this file is ever run."""

import pytest

from interlinked_harness.core.answers import Action, Verdict
from interlinked_harness.core.config.committed import drop_personal_keys
from interlinked_harness.core.config.schema import Config, Settings
from interlinked_harness.core.pace import Place
from interlinked_harness.guard.stage_names import Stage, stage_of

LIVE = "DATABASE_URL=postgres://app:hunter2hunter2@prod-db.example.com/shop\n"
LOCAL = "DATABASE_URL=postgres://localhost/shop_test\n"
KUBE = "contexts:\n- name: prod\n- name: staging\ncurrent-context: {}\n"


def configured(**settings):
    return Config(Settings(**settings))


@pytest.mark.parametrize(
    ("value", "stage"),
    [
        ("shop-prod", Stage.PRODUCTION),
        ("prod1.example.dev", Stage.PRODUCTION),
        ("db.prod.svc.cluster.local", Stage.PRODUCTION),
        ("dev@prod", Stage.PRODUCTION),
        ("arn:aws:eks:eu-west-1:1:cluster/prd", Stage.PRODUCTION),
        ("postgres://db.example.com/shop_production", Stage.PRODUCTION),
        ("host=prod-db user=test dbname=shop", Stage.PRODUCTION),
        ("postgres://staging.example.com/shop_production", Stage.REHEARSAL),
        ("postgres://localhost/shop_production", Stage.REHEARSAL),
        ("pre-prod", Stage.REHEARSAL),
        ("prod-copy", Stage.REHEARSAL),
        ("postgres://prod:prod/x@db/shop", Stage.UNKNOWN),
        ("Server=db;Password=prod", Stage.UNKNOWN),
        ("products", Stage.UNKNOWN),
        ("live-server", Stage.UNKNOWN),
        ("shop.fly.dev", Stage.UNKNOWN),
    ],
)
def test_the_stage_that_a_value_names(value, stage):
    assert stage_of(value)[0] is stage


@pytest.mark.parametrize(
    ("files", "command", "rule"),
    [
        ({".env": LIVE}, "npm test", "tests"),
        ({".env": LIVE}, "NODE_ENV=test npx vitest run", "tests"),
        ({".env": LIVE, ".env.test": "LOG=off\n"}, "pytest", "tests"),
        ({".env": LIVE, ".env.test": LOCAL}, "npm test", None),
        ({".env": LIVE, ".env.local": LOCAL}, "npm test", None),
        ({".env": f"{LIVE}TEST_{LOCAL}"}, "pytest", None),
        ({".env": f"{LOCAL}PROD_{LIVE}# {LIVE}"}, "pytest", None),
        ({".env": LIVE}, f"{LOCAL.strip()} npm test", None),
        ({".env": LIVE, "package.json": f'{{"scripts": {{"test": "{LOCAL.strip()} jest"}}}}'}, "npm test", None),
        ({".env": LIVE, "package.json": '{"scripts": {"test": "dotenv -- jest"}}'}, "npm test", "tests"),
        ({".env": LIVE}, "npm run build && npx prisma migrate deploy", None),
        ({".env": LIVE, ".env.test": LOCAL}, "npx prisma db push", "schema"),
        ({".env": LIVE, ".env.local": LOCAL}, "npx prisma db push", "schema"),
        ({".env": LIVE, ".env.test": LOCAL}, "NODE_ENV=test npx prisma db push", "schema"),
        ({".env": LIVE, ".env.local": LOCAL}, "npx dotenv -e .env.local -- prisma db push", None),
        ({".env": LOCAL, ".env.production": LIVE}, "npm test && npx prisma db push", None),
        ({".env": LOCAL, ".env.production": LIVE}, "NODE_ENV=production npm test", "tests"),
        ({".env": LOCAL, "eu.env": LIVE}, "set -a; . ./eu.env; set +a; npx drizzle-kit push", "schema"),
        ({".env": LOCAL, ".env.eu": LIVE}, "export $(cat .env.eu | xargs) && pytest", "tests"),
        ({".env": "H=prod-db\nDATABASE_URL=postgres://${H}/shop\n"}, "bin/rails db:seed", "seed"),
        ({"api/.env": LIVE}, "cd api && npx prisma db seed", "seed"),
        ({".env": "DB_HOST=prod-db\n"}, "php artisan test", "tests"),
        ({".env": "DB_HOST=127.0.0.1\nDB_DATABASE=shop_prod\n"}, "php artisan test", None),
        ({".env": "DB_HOST=prod-db\n", "phpunit.xml": '<env name="DB_CONNECTION" value="sqlite"/>'}, "phpunit", None),
        ({".env": "DB_HOST=prod-db\n", "phpunit.xml": '<!-- <env name="DB_CONNECTION"/> -->'}, "phpunit", "tests"),
        ({"package.json": '{"scripts": {"sync": "dotenv -e .env.prod -- prisma db push"}}'}, "npm run sync", "schema"),
        ({"../.docker/config.json": '{"currentContext": "prod"}'}, "docker compose down", "outage"),
        ({"../.docker/config.json": '{"currentContext": "prod"}'}, "docker --context default compose down", None),
        ({"../.ssh/config": "Host a web\n  HostName prod.example.com\n"}, "ssh web systemctl stop shop", "outage"),
        ({"../.ssh/config": "Host a\n  HostName prod.example.com\n"}, "ssh web systemctl stop shop", None),
        ({"../.kube/config": KUBE.format("prod")}, "kubectl set env deploy/test-api A=1", "variable"),
        ({"../.kube/config": KUBE.format("prod")}, "kubectl --context eu set env deploy/api A=1", None),
        ({"../.kube/config": KUBE.format("prod")}, "kubectx staging; kubectl set env deploy/api A=1", None),
        ({"../.kube/config": KUBE.format("staging")}, "kubectl set env deploy/api A=1", None),
        ({"../.kube/config": KUBE.format("prod")}, "kubectl exec api-0 -- rails db:rollback", "schema"),
        ({"fly.toml": 'app = "shop-prod"\n'}, "fly secrets set A=1", "variable"),
        ({"fly.toml": 'app = "shop-staging"\n'}, "fly ssh console -C 'rails db:rollback'", None),
    ],
)
def test_the_target_comes_from_the_files_that_a_command_would_use(files, command, rule, judge, shop):
    shop.write(files)
    answer = judge(command)
    expected = (Verdict.ASK, f"builtin-production-{rule}") if rule else (Verdict.ALLOW, "")
    assert (answer.verdict, answer.rule_id) == expected


def test_the_question_names_the_file_and_the_host_but_not_the_password(judge, shop):
    shop.write({".env": LIVE})
    reason = judge("npm test").reason
    assert "DATABASE_URL in .env names prod-db.example.com" in reason
    assert "hunter2" not in reason


def test_finding_the_target_of_a_test_run_needs_no_thread(judge, shop):
    shop.write({".env": LOCAL})
    assert judge("npm test && pytest", place=Place.EVENT_LOOP).verdict is Verdict.ALLOW


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("*.RDS.amazonaws.com", "DATABASE_URL=postgres://app@shop.abc.rds.amazonaws.com/shop pytest"),
        ("localhost:6543", "DATABASE_URL=postgres://localhost:6543/shop npx prisma db push"),
        ("web-?", "ssh deploy@web-1 'docker compose down'"),
        ("10.0.0.5", "rsync -a uploads/ 10.0.0.5:/srv/uploads/"),
        ("acme", "aws --profile acme ec2 stop-instances --instance-ids i-1"),
        ("eu-west", "kubectl --context eu-west scale deploy web --replicas=0"),
        ("shop-preview", "heroku config:unset KEY -a shop-preview"),
    ],
)
def test_the_config_lists_what_else_is_production(pattern, command, judge):
    assert judge(command, config=configured(production=("other",))).verdict is Verdict.ALLOW
    assert judge(command, config=configured(production=(pattern,))).verdict is Verdict.ASK


@pytest.mark.parametrize(
    ("files", "command", "passes"),
    [
        ({}, "php artisan migrate:fresh --env=testing", False),
        ({".env.testing": "DB_DATABASE=shop_test\n"}, "php artisan migrate:fresh --env=testing", True),
        (
            {".env.testing": "DB_DATABASE=shop_test\n"},
            "docker compose exec app artisan db:wipe --env testing",
            True,
        ),
        ({".env.testing": "DB_DATABASE=shop_test\n"}, "ssh web php artisan db:wipe --env=testing", False),
        ({".env.testing": "DB_DATABASE=shop\n", ".env": "DB_DATABASE=shop\n"}, "artisan db:wipe --env=testing", False),
        ({".env.testing": "DB_HOST=prod-db\n"}, "php artisan db:wipe --env=testing", False),
        ({".env.testing": "A=1\n", "bootstrap/cache/config.php": "<?php"}, "php artisan db:wipe --env=testing", False),
        ({}, "APP_ENV=testing DB_DATABASE=:memory: php artisan migrate:fresh", True),
        ({}, "php bin/console doctrine:fixtures:load --env=test", False),
        ({".env.test": "A=1\n"}, "php bin/console doctrine:fixtures:load --env=test", True),
        ({".env": "DATABASE_URL=postgres://db/shop\n"}, "RAILS_ENV=test bin/rails db:reset", False),
        ({".env": LIVE, ".env.test": LOCAL}, "RAILS_ENV=test bin/rails db:reset", True),
        ({}, "npx dotenv -e .env.test -- prisma migrate reset", False),
        ({".env": LIVE}, f"{LOCAL.strip()} npx prisma migrate reset", True),
        ({".env": "DIRECT_URL=postgres://db/shop\n"}, f"{LOCAL.strip()} npx prisma migrate reset", False),
        ({}, "NODE_ENV=test DATABASE_URL=postgres://localhost/shop npx prisma migrate reset", False),
        ({".env": LIVE, ".env.test": LOCAL}, "npx dotenv -e .env.test -- prisma migrate reset", True),
    ],
)
def test_a_testing_flag_excuses_a_reset_only_if_it_selects_another_database(files, command, passes, judge, shop):
    shop.write(files)
    assert judge(command).rule_id == ("" if passes else "builtin-orm-reset")


def test_a_shadow_database_that_the_env_file_makes_the_real_one(judge, shop):
    shop.write({".env": f"{LOCAL}SHADOW_DATABASE_URL=${{DATABASE_URL}}\n"})
    assert judge("npx prisma migrate dev").rule_id == "builtin-shadow-database"
    shop.write({".env": f"{LOCAL}SHADOW_DATABASE_URL=postgres://localhost/other\n"})
    assert judge("npx prisma migrate dev").verdict is Verdict.ALLOW


@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ("scp seed.db web:/srv/shop/data/app.db", "builtin-state-overwrite"),
        ("scp data/app.db web:/srv/shop/data", "builtin-state-overwrite"),
        ("echo 'put seed.db app.db' | sftp prod", "builtin-state-overwrite"),
        ("kubectl -n prod cp seed.db api-0:/data/app.db", "builtin-state-overwrite"),
        ("scp web:/srv/shop/app.db data/", "builtin-state-overwrite"),
        ("docker cp seed.db shop:/data/app.db", ""),
        ("scp data/app.db staging:/srv/shop/data/", ""),
        ("scp data/app.db prod:/tmp/", ""),
        ("ssh staging 'echo A=1 > /srv/shop/.env'", ""),
    ],
)
def test_copies_between_hosts_are_writes(command, rule, judge):
    assert judge(command).rule_id == rule


@pytest.mark.parametrize(
    ("command", "rule"),
    [("fly deploy", "builtin-ship-deploy"), ("gh pr merge 7", "builtin-ship-merge"), ("git push", "builtin-ship-push")],
)
def test_shipping_is_silent_until_the_config_asks(command, rule, judge):
    by_default = judge(command)
    assert (by_default.verdict, by_default.context) == (Verdict.ALLOW, ())
    assert judge(command, config=configured(ask_before_shipping=True)).verdict is Verdict.ASK
    assert judge(command, config=Config(least_actions={rule: Action.BLOCK})).verdict is Verdict.BLOCK
    assert judge(command, config=configured(rule_actions={rule: Action.ASK})).verdict is Verdict.ASK


def test_the_default_branch_is_the_one_that_the_remote_names(judge, shop):
    shop.git("update-ref", "refs/remotes/origin/release", "release")
    shop.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release")
    config = configured(ask_before_shipping=True)
    verdicts = [judge(f"git push origin {name}", config=config).verdict for name in ("release", "main")]
    assert verdicts == [Verdict.ASK, Verdict.ALLOW]


@pytest.mark.parametrize(("value", "kept"), [(True, {"ask_before_shipping": True}), (False, {})])
def test_a_committed_file_can_only_switch_asking_on(value, kept):
    document = {"ask_before_shipping": value}
    assert list(drop_personal_keys(document)) == []
    assert document == kept


HOSTED = "DATABASE_URL=postgres://app:hunter2hunter2@db.acme.example:5432/orders\n"
CHANGE = "-c 'DELETE FROM carts WHERE id = 7'"


@pytest.mark.parametrize(
    ("files", "command", "asks"),
    [
        ({".env.production": HOSTED}, "DATABASE_URL=postgres://app@db.acme.example/x npx prisma db push", True),
        ({".env.prod": "DB_HOST=10.0.0.7\n"}, "DB_HOST=10.0.0.7 pytest", True),
        ({"api/.env.production": HOSTED}, f"cd api && psql -h db.acme.example {CHANGE}", True),
        ({".env.production": HOSTED}, f"psql 'host=db.acme.example dbname=x' {CHANGE}", True),
        ({".env.production": HOSTED}, "ssh db.acme.example systemctl stop postgresql", True),
        ({".env.production": HOSTED}, f"psql -h 10.0.0.7 -d orders {CHANGE}", True),
        ({".env.production": HOSTED, ".env": f"{LOCAL}PROD_{HOSTED}"}, f"psql -h db.acme.example {CHANGE}", True),
        ({".env.production": HOSTED, ".env": HOSTED.replace("orders", "mine")}, f"{HOSTED.strip()} pytest", True),
        ({".env.production": HOSTED, ".env": HOSTED.replace("orders", "mine")}, "pytest", False),
        ({".env.production": HOSTED, ".env.development": HOSTED}, f"{HOSTED.strip()} pytest", False),
        ({}, f"{HOSTED.strip()} pytest", False),
        ({".env.production": HOSTED}, "psql -h db.acme.example -c 'SELECT 1'", False),
        ({".env.production": HOSTED}, f"psql orders {CHANGE}", False),
        ({".env.production": HOSTED}, f"psql -h localhost -d orders {CHANGE}", False),
        ({".env.production": HOSTED}, f"psql -h staging.acme.example orders {CHANGE}", False),
        ({".env.production": "DB_HOST=127.0.0.1\nDB_NAME=orders\n"}, "DB_NAME=orders pytest", False),
        ({".env.production": "DB_HOST=db\n"}, "docker compose stop db; DB_HOST=db pytest", False),
    ],
)
def test_what_only_the_env_file_for_production_names_is_production(files, command, asks, judge, shop):
    shop.write(files)
    answer = judge(command)
    assert answer.verdict is (Verdict.ASK if asks else Verdict.ALLOW)
    assert ("as production's env file does" in answer.reason) is asks
    assert "hunter2" not in answer.reason
