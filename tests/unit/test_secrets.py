import random
import string

import pytest

from interlinked_harness.core.secrets.detect import find_secrets
from interlinked_harness.core.secrets.redact import excerpt, redact
from tests.helpers import TOKEN


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("id = 'AKIA{}'", noise(16, string.ascii_uppercase + "234567")),
        ("aws_secret_access_key = {}", noise(40)),
        ("ghp_{}", noise(36)),
        ("sk-ant-api03-{}", noise(90)),
        ("key='sk-proj-{}'", noise(60)),
        ("sk_live_{}", noise(24)),
        ("xoxb-1234-5678-{}", noise(24)),
        ("AIza{}", noise(35)),
        ('AWS_SECRET_ACCESS_KEY: str   = "{}"', noise(40)),
        ("https://{}@github.com/shop", noise(40, "0123456789abcdef")),
        ('"a\\nsk-proj-{}"', noise(60)),
        ("mysql://shop:{}$*@db.shop.io", noise(14)),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzaG9wIn0.{}", noise(43)),
        ("postgres://shop:{}@db.shop.io/shop", noise(14)),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\r\n{}\r\n", noise(64)),
        ('"-----BEGIN PRIVATE' + ' KEY-----\\n{}\\n"', noise(64)),
    ],
    ids=lambda text: text[:12],
)
def test_credentials_are_found_and_masked(template, value):
    text = template.format(value)
    assert len(list(find_secrets(text))) == 1
    assert value[:12] not in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "AKIAIOSFODNN7EXAMPLE",
        "AKIA" + "1234567890ABCDEF",
        "sk-ant-api03-fake-key-for-testing-purposes-only-123",
        "/risk-ant-colony-optimisation-explained-in-depth-1",
        "https://alice:wonderland@example.com/",
        "https://oauth2:access_token@gitlab.com/a",
        "http://localhost:3000?email=a@b.com",
        "-----BEGIN PRIVATE" + f" KEY-----\n...\n-----END PRIVATE KEY-----\n{noise(40)}",
        "ghp_" + "x" * 36,
        "ghp_" + "abcdefghijklmnopqrstuvwxyz0123456789",
        "sk-ant-your-api-key-goes-here-and-is-long-enough",
        "postgres://postgres:postgres@db:5432/shop",
        "postgres://user:password@db.shop.io/shop",
        "https://deploy:${TOKEN}@git.shop.io/shop.git",
        "if pem.startswith('-----BEGIN RSA PRIVATE" + " KEY-----'):",
        f"task-{noise(40)}",
    ],
    ids=lambda text: text[:12],
)
def test_placeholders_pass(text):
    assert list(find_secrets(text)) == []


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=hunter2 psql",
        "curl -H 'Authorization: Basic hunter2' x",
        "curl -u me:hunter2 x",
        "mysql -u root -phunter2",
        "tool --api-key hunter2",
        """echo '{"password": "hunter2"}'""",
        "redis://:hunter2@localhost",
    ],
)
def test_labelled_values_are_masked(command):
    assert "hunter2" not in redact(command)


def test_keys_that_share_their_first_lines_are_told_apart():
    keys = [f"-----BEGIN PRIVATE{' KEY'}-----\n{noise(70)}\n{noise(60 + n)}\n{noise(50 + n)}\n-----" for n in (1, 2)]
    assert len({secret.value for key in keys for secret in find_secrets(key)}) == 2


def test_an_excerpt_never_ends_in_half_a_secret():
    assert all(TOKEN[:10] not in excerpt("x " * padding + TOKEN, 60) for padding in range(40))
