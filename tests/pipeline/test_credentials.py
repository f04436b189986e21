"""Credentials stay out of a tool's result, our own records and git's history. The values here are made up."""

import json
import random
import string
from urllib.parse import quote

import pytest

from interlinked_harness.core.secrets.files import credentials_in
from interlinked_harness.core.secrets.redact import redact
from tests.helpers import TOKEN
from tests.timelines import shell

VALUE = "q7Vn2kXw9LpR4tZb8JmC"


@pytest.fixture
def shop(box):
    box.commit({".gitignore": ".env\nconfig/\n*.tfvars\n*.log\n", "app.py": "x = 1\n"})
    box.write({".env": f"\ufeffPORT=3000\r\nPOSTGRES_PASSWORD=postgres\r\nSESSION_SECRET='{VALUE}'\r\n"})
    return box.enable()


def shown(box, output):
    call = {"tool_name": "Bash", "tool_input": {"command": "./look"}, "tool_response": {"stdout": output, "n": 1}}
    reply = json.loads(box.event("PostToolUse", **call).stdout or "{}")
    return reply.get("hookSpecificOutput", {}).get("updatedToolOutput")


def test_the_projects_own_values_are_masked_and_nothing_else_is(shop):
    assert shown(shop, "port 3000, user postgres") is None
    masked = "a: [masked by interlinked: SESSION_SECRET in .env]\n\x1b[1mpostgres\r\n"
    assert shown(shop, f"a: {VALUE}\n\x1b[1mpostgres\r\n") == {"stdout": masked, "n": 1}
    shop.write({"config/local.yml": f"db:\n  url: postgres://app:{VALUE[::-1]}@db/shop\n"})
    assert shown(shop, VALUE[::-1])["stdout"] == "[masked by interlinked: url in config/local.yml]"


def test_a_placeholder_is_never_written_over_the_value(shop):
    shop.write({"settings.py": f"KEY = '{TOKEN}'\n"})
    text = shown(shop, f"KEY = '{TOKEN}'\nMORE = 1\n")["stdout"]
    arguments = {"file_path": str(shop.project / "settings.py"), "content": text}
    assert "builtin-masked-value-write" in shop.event("PreToolUse", tool_name="Write", tool_input=arguments).told


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY=your-api-key-here",
        "KEY_FILE=a1/b2/c3/d4.e5.pem",
        "TOKEN=${OTHER_TOKEN_NAME}",
        "PASSWORD=correct-horse-battery",
    ],
)
def test_what_is_no_credential(line):
    assert list(credentials_in(line)) == []


@pytest.mark.parametrize(
    "command",
    [
        "curl -H 'api-key: X' https://example.com",
        "curl 'https://example.com/v1?key=X&q=1'",
        'curl -d "{\\"password\\": \\"X\\"}" https://example.com',
        'curl -d \'{"password":"X"}\' https://example.com',
        "npm config set //example.com/:_authToken X",
        "npm config set //example.com/:_authToken=X",
        "gh secret set DEPLOY --body X",
        "openssl enc -aes-256-cbc -pass pass:X",
        "stripe customers list sk_test_X",
        "kubectl create secret generic db --from-literal=db=X",
        "echo X | docker login -u me --password-stdin",
    ],
)
def test_a_labelled_value_is_not_recorded(command):
    assert VALUE not in redact(command.replace("X", VALUE))


def test_the_store_keeps_no_copy_of_an_env_file(shop):
    env = shop.project / ".env"
    env.write_text(f"GITHUB_TOKEN={TOKEN}\nSESSION_SECRET={VALUE}\n")
    told = shop.call("Bash", {"command": "echo DEBUG=1 >> .env"}, lambda: env.write_text(env.read_text() + "DEBUG=1\n"))
    assert [each.told for each in told] == ["", ""]
    files = list(shop.home.rglob("store.sqlite*"))
    assert files
    assert not any(VALUE.encode() in each.read_bytes() for each in files)


def test_a_file_is_known_for_a_secret_by_its_content_and_by_git_ignoring_it(shop):
    shop.write(dict.fromkeys(("prod.tfvars", "tracked.yml", "server.log"), f'db_password = "{VALUE}"\n'))
    shop.write({"plain.tfvars": 'region = "eu-west-1"\n'})
    decisions = [
        shop.propose(f"cat {name}").decision for name in ("prod.tfvars", "tracked.yml", "server.log", "plain.tfvars")
    ]
    assert decisions == ["deny", "", "", ""]


def test_a_credential_is_stopped_at_each_step_towards_a_remote(shop):
    assert not shell(shop, "git add -A && git commit -m Fix && git push").decision
    shop.write({"app.py": f"key = '{TOKEN}'\n"})
    assert "app.py has a credential (GitHub token)" in shop.propose("git add .").told
    assert shop.propose("git commit -am Fix").decision == "ask"
    assert not shop.propose("git commit -m Fix").decision
    shop.git("commit", "-am", "Fix")
    assert shop.propose("git push").decision == "ask"
    shop.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert not shop.propose("git push").decision


def test_an_env_file_is_stopped_unless_git_will_ignore_it(shop):
    shop.write({".env.staging": f"DB_PASSWORD={VALUE}\n"})
    assert shop.propose("git add -A").decision == "ask"
    assert not shop.propose("echo .env.staging >> .gitignore && git add -A").decision


@pytest.mark.parametrize(
    ("alphabet", "length"),
    [
        (string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
        (string.ascii_letters + string.digits + "+/", 44),
    ],
)
def test_generated_keys_are_recognised_whatever_signs_they_hold(alphabet, length):
    chance = random.Random(1)
    keys = ["".join(chance.choices(alphabet, k=length)) for _ in range(2_000)]
    missed = [key for key in keys if list(credentials_in(f"SECRET_KEY='{key}'")) != [("SECRET_KEY", key)]]
    assert len(missed) <= len(keys) / 100


def test_a_bare_key_a_passphrase_and_an_encoded_value_are_masked_but_a_sample_is_not(shop):
    key, words, odd = "b4a81c07d95e42f6a3b8e17c5d09f2aa", "correct-horse-battery-staple", "p&ss7Kq!x92Lm"
    sample = "SESSION_SECRET=super-duper-s3cret\nS3_KEY=uploads/2024/avatar.png\n"
    shop.commit({".env.example": sample.partition("\n")[0]})
    shop.write({"config/master.key": f"{key}\n", ".env": f"{sample}ADMIN_PASSWORD={words}\nDB_PASSWORD={odd}\n"})
    assert shown(shop, sample) is None
    assert shown(shop, f"{key} {words} {quote(odd)}")["stdout"].count("[masked by interlinked: ") == 3


def test_the_projects_own_value_is_kept_out_of_git_and_of_our_record_and_is_not_written_over(shop):
    shop.event("UserPromptSubmit", prompt="Go on")
    shell(shop, f"node check.js {VALUE}")
    assert "node check.js [REDACTED]" in shop.run("activity").stdout
    shop.write({"run.sh": f"node check.js {VALUE}\n"})
    assert "run.sh has the value of SESSION_SECRET in .env" in shop.propose("git add -A").told
    assert shop.edit("run.sh", "node check.js [masked by interlinked: SESSION_SECRET in .env]\n").decision == "deny"


def test_harmless_lines_of_an_env_file_may_be_searched_for(shop):
    commands = ("grep PORT .env", "grep -E '^(PORT|DEBUG)=' .env", "grep SESSION .env", "grep -v PORT .env")
    assert [shop.propose(each).decision for each in commands] == ["", "", "deny", "deny"]
    assert not shop.propose("curl https://example.com").decision
