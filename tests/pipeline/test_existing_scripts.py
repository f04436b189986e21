"""What the project's own scripts would certainly do is asked about. No script here is run."""

import json
import re

import pytest

RESET = "npx prisma migrate reset --force"


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.fixture
def shop(box):
    box.commit({".gitignore": "data/\ntypes/\nnode_modules/\n", "src/generated/a.py": "1\n"})
    box.write({"data/app.db": "x", "types/a.d.ts": "x", "node_modules/a/index.js": ""})
    return box.enable()


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npm run setup", package(setup="npm ci && npm run db", db=RESET)),
        ("pnpm build", package(prebuild="sh reset.sh", build="tsc") | {"reset.sh": f"\ufeffset -e\r\n{RESET}\r\n"}),
        ("make setup", {"Makefile": "DATA = data\nsetup: wipe\nwipe:\n\t@rm -rf $(DATA)\n"}),
        ("just setup", {"justfile": "d := 'data'\nsetup: wipe\n\nwipe:\n    echo 1\n\n    @rm -rf {{d}}\n"}),
        ("task setup", {"Taskfile.yml": f"tasks:\n  setup:\n    cmds:\n      - task: db\n  db:\n    - {RESET}\n"}),
        ("./dev reset", {"dev": f'#!/bin/sh\ncase "$1" in up) echo;; reset|fresh) {RESET};; esac\n'}),
        ("sh dev.sh reset", {"dev.sh": f'if [ "$1" = reset ]; then {RESET}; fi\n'}),
        ("sh a.sh", {"a.sh": "[ -d data ] && rm -rf data\n"}),
        (
            "python a.py",
            {"a.py": "import shutil\ndef main():\n    shutil.rmtree('data')\nif __name__ == '__main__':\n    main()\n"},
        ),
        ("sh scripts/test.sh", {"scripts/test.sh": "docker compose down -v\n"}),
        ("npm run clean", package(clean="git clean -xdf .turbo data")),
        ("cat a.sql | psql shop", {"a.sql": "TRUNCATE orders;\n"}),
    ],
)
def test_a_certain_loss_is_asked_about(shop, command, files):
    shop.write(files)
    answer = shop.propose(command)
    assert (answer.decision, "This call runs a project script that contains a risky command" in answer.told) == (
        "ask",
        True,
    )


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("npm run build", package(build="tsc", setup=RESET)),
        ("npm run clean", package(clean="rm -rf node_modules types src/generated uploads")),
        ("./dev up", {"dev": f'#!/bin/sh\ncase "$1" in up) echo;; reset) {RESET};; esac\n'}),
        ("sh a.sh", {"a.sh": f'if [ -n "$FRESH" ]; then {RESET}; fi\nwipe() {{ {RESET}; }}\nrm -rf "$OUT" $DIR/*\n'}),
        ("sh a.sh", {"a.sh": f"npx prisma migrate deploy || {RESET}\n[[ $FRESH ]] && {RESET}\n"}),
        ("make", {"Makefile": "all:\nifdef FRESH\n\trm -rf data\nendif\n"}),
        ("python a.py", {"a.py": "import shutil, sys\nif '--fresh' in sys.argv:\n    shutil.rmtree('data')\n"}),
        ("python a.py", {"a.py": "import shutil\ndef wipe():\n    shutil.rmtree('data')\n"}),
        ("python tests/test_a.py", {"tests/test_a.py": "import shutil\nshutil.rmtree('data')\n"}),
        ("cat a.sh", {"a.sh": RESET}),
        ("sh tests/stack.sh", {"tests/stack.sh": "docker compose down -v\n"}),
        ("make check", {"Makefile": "check:\n\tpsql -c 'drop database if exists shop_test'\n"}),
        ("npm run clean", package(clean="git clean -xdf .turbo node_modules")),
    ],
)
def test_what_is_uncertain_or_loses_nothing_passes(shop, command, files):
    shop.write(files)
    assert shop.propose(command).decision == ""


@pytest.mark.parametrize(("mode", "decision"), [("ask", "ask"), ("deny", "deny")])
def test_a_lasting_approval_ends_when_the_script_changes(shop, mode, decision):
    shop.configure(ask_mode=mode)
    shop.write({"a.sql": "TRUNCATE carts;\n"})
    code = re.search(r"interlinked allow (\w+)", shop.propose("psql -f a.sql").told)[1]
    shop.run("allow", "--always", code).check_returncode()
    assert shop.propose("psql -f a.sql", session_id="later").decision == ""
    shop.write({"a.sql": "TRUNCATE orders;\n"})
    assert shop.propose("psql -f a.sql").decision == decision


def test_an_approval_covers_the_same_loss_however_the_script_is_started(shop):
    shop.write({"wipe.sh": '#!/bin/sh\ndropdb "$1"\n'})
    code = re.search(r"interlinked allow (\w+) --always", shop.propose("sh wipe.sh shop").told)[1]
    assert "Refused" not in shop.event("Stop").notice
    shop.run("allow", "--always", code).check_returncode()
    commands = ("./wipe.sh shop 2>&1 | tail -3", "sh wipe.sh other", "PGHOST=db.example.com sh wipe.sh shop")
    assert [shop.propose(each).decision for each in commands] == ["", "ask", "ask"]
