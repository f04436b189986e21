"""The checks that need no other program, each on an edit."""

import json

import pytest

from interlinked_harness.guard.rules.secret_writes import SAMPLE
from tests.checking import edit, introduced


def messages(outcome):
    return [each.message for each in outcome.introduced]


def lines(outcome):
    return [line for _, line, _ in introduced(outcome)]


def package(**fields):
    return json.dumps({"name": "shop", "version": "1.0.0"} | fields, indent=2)


def test_a_new_secret_is_reported_without_its_value(awkward):
    awkward.write({"app.py": f'OLD = "{SAMPLE[:-1]}x"\n'})
    outcome = edit(awkward, "secrets_in_source", {"app.py": f'OLD = "{SAMPLE[:-1]}x"\n\n\nNEW = "{SAMPLE}"\n'})
    assert lines(outcome) == [4]
    assert "GitHub token" in messages(outcome)[0]
    assert SAMPLE[4:12] not in repr(outcome)


def test_secrets_may_stand_in_ignored_files_and_fixtures(awkward):
    awkward.write({".gitignore": ".env\n"})
    changes = dict.fromkeys((".env", ".env.example", "tests/keys/token.py"), f"TOKEN='{SAMPLE}'\n")
    changes["manual.py"] = '"""Connect to mysql://scott:tiger@192.168.0.134/shop."""\n'
    outcome = edit(awkward, "secrets_in_source", changes, secret_fixture_paths=("tests/keys",))
    assert introduced(outcome) == [(".env.example", 1, "")]


@pytest.mark.parametrize(
    ("name", "template", "old", "new"),
    [
        ("package.json", '{"dependencies": {"react": "^%s"}}', "18.2.0", "19.0.0"),
        ("package.json", '{"version": "%s"}', "1.9.0", "1.10.0"),
        ("requirements/dev.txt", "Django[argon2]==%s\n", "4.2.9", "5.0"),
        ("pyproject.toml", '[project]\ndependencies = ["attrs>=%s"]\n', "23.1", "24.1"),
        ("Cargo.toml", '[dependencies]\ntokio = { version = "%s", features = ["rt"] }\n', "0.2", "1"),
        ("go.mod", "require (\r\n\tgolang.org/x/net v%s\r\n)\r\n", "0.9.0", "0.21.0"),
        ("Dockerfile", "FROM --platform=linux/amd64 python:%s-slim AS build\n", "3.9", "3.13"),
        ("compose.yaml", "services:\n  db:\n    image: postgres:%s\n", "15", "17.2"),
        (".github/workflows/ci.yml", "- uses: actions/checkout@v%s\n", "3", "4"),
        ("pom.xml", "<artifactId>guava</artifactId>\n<version>%s-jre</version>\n", "31.1", "33.0"),
        ("build.gradle", "implementation 'com.google.guava:guava:%s-jre'\n", "31.1", "33.0"),
        ("chat.py", 'MODEL = "claude-%s"\n', "3-5-sonnet-20241022", "sonnet-4-5"),
        ("chat.ts", "const model = 'gpt-%s';\n", "4o-mini", "4.1"),
        ("pay.ts", "new Stripe(key, { apiVersion: '%s' });\n", "2023-10-16", "2024-06-20"),
    ],
)
def test_lowering_a_version_is_reported_and_raising_it_is_not(awkward, name, template, old, new):
    for check in ("software_version_regression", "freshness_sensitive_reference"):
        awkward.write({name: template % old})
        assert not introduced(edit(awkward, check, {name: template % new}))
    (message,) = messages(edit(awkward, "software_version_regression", {name: template % old}))
    assert new in message.partition(" to ")[0]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("ci.yml", "uses: actions/checkout@v4.2.1", "uses: actions/checkout@v4"),
        ("ci.yml", "uses: actions/checkout@v4", "uses: actions/checkout@1e31de5234b9f8995739874a8ce0492dc87873e2"),
        ("compose.yml", "image: postgres:17", "image: postgres:17\nimage: postgres:15"),
        ("package.json", package(peerDependencies={"react": ">=19"}), package(peerDependencies={"react": ">=17"})),
        ("chat.py", "'claude-3-opus-20240229'", "'claude-3-haiku-20240307'"),
        ("pyproject.toml", 'line-length = "120"', 'line-length = "88"'),
    ],
)
def test_what_only_looks_like_a_lower_version(awkward, name, before, after):
    awkward.write({name: before})
    assert not introduced(edit(awkward, "software_version_regression", {name: after}))


def test_only_a_model_that_the_project_has_never_used_is_to_be_looked_up(awkward):
    awkward.commit({"settings.py": 'MODEL = "gpt-4o"\n'})
    changes = {
        "known.py": 'ask(model="gpt-4o")\n',
        "notes.md": "We once tried gemini-1.5-pro.\n",
        "new.py": '\nask(model="claude-3-opus-20240229")\nask(model="claude-3-opus-20240229")\n',
    }
    assert introduced(edit(awkward, "freshness_sensitive_reference", changes)) == [("new.py", 2, "")]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.css", "a { color: red; }\nb { color: blue;\n", [2]),
        ("a.CSS", "\ufeffa { color: red; }\r\n}\r\n", [2]),
        ("a.less", 'a {\n  content: "open;\n}\n', [2]),
        ("a.scss", "a {}\n/* open\n", [2]),
        ("a.css", "a::after { content: '}\\''; background: url(//x.test/a{.png) } /* it's { */ .b\\{ {}", []),
        ("a.scss", '// it\'s {\n.a-#{$b} { content: "#{map.get($c, "d")}"; }\n', []),
    ],
)
def test_css(awkward, name, text, expected):
    outcome = edit(awkward, "css_syntax", {name: text})
    assert lines(outcome) == expected
    assert all(each.score is None for each in outcome.introduced)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT 1;\nCREATE TABLE a (id int;\n", [(2, False)]),
        ("SELECT count(id)) FROM a;", [(1, False)]),
        ("-- all of them\r\ndelete from users;\r\nUPDATE users SET age = 1;", [(2, True), (3, True)]),
        ("CREATE VIEW everyone AS SELECT * FROM users;", [(1, True)]),
        ("SELECT ':)', \"a(\", $$ ( $$ /* ( */; -- DELETE FROM a; (", []),
        ("INSERT INTO a VALUES ('it\\'s :)'); # (", []),
        ("COPY a (b) FROM stdin;\n:( it's\n\\.\nSELECT 1;", []),
        ("DELETE FROM a WHERE id = 1; SELECT count(*) FROM a WHERE EXISTS (SELECT * FROM b);", []),
        ("ALTER TABLE users ADD age int; UPDATE users SET age = 0;", []),
        ("CREATE TABLE a (b int REFERENCES c ON UPDATE SET NULL); SELECT * FROM refresh(1);", []),
    ],
)
def test_sql(awkward, text, expected):
    outcome = edit(awkward, "sql_syntax", {"query.sql": text})
    assert [(each.line, each.score is not None) for each in outcome.introduced] == expected


@pytest.mark.parametrize(
    ("text", "is_drift"),
    [
        ("CREATE INDEX by_mail ON users (mail);", True),
        ("INSERT INTO public.users (id, mail) VALUES (1, 'a');", True),
        ("UPDATE users SET mail = '';", True),
        ("CREATE TABLE orders (owner int REFERENCES users (uid));", True),
        ('CREATE INDEX by_name ON "Users" (NAME DESC, age, lower(name));', False),
        ("ALTER TABLE users ADD COLUMN mail text; UPDATE users SET mail = '';", False),
        ("DO $$ BEGIN ALTER TABLE users ADD mail text; END $$; UPDATE users SET mail = '';", False),
        ("CREATE INDEX by_mail ON elsewhere (mail); -- UPDATE users SET mail = ''", False),
        ("CREATE TABLE staff (LIKE users); CREATE INDEX by_name ON staff (name);", False),
    ],
)
def test_schema_drift(awkward, text, is_drift):
    awkward.write({"db/schema.sql": "CREATE TABLE users (id int, name varchar(9));"})
    awkward.write({"db/migrations/1/up.sql": "ALTER TABLE users ADD age int;"})
    assert lines(edit(awkward, "schema_drift", {"db/migrations/2/up.sql": text})) == ([1] if is_drift else [])


def test_migrations_in_another_language_may_have_added_any_column(awkward):
    awkward.write({"migrations/1.sql": "CREATE TABLE users (id int);", "migrations/2_mail.py": ""})
    assert not introduced(edit(awkward, "schema_drift", {"migrations/3.sql": "UPDATE users SET mail = '';"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"dependencies": {\n"a": "1",\n"a": "2"}}', [3]),
        ('{"dependencies": {"a": "1"},\n"dependencies": {}}', [2]),
        ('{"dependencies": {"a": "1"},\n"devDependencies": {"a": "1"}}', [2]),
        ('{"dependencies": {"a": "^^1",\n"b": ">=1, <2",\n"c": 1,\n"d": "1.2.3.4"}}', [1, 2, 3, 4]),
        ('{"name": "a",\n\n"version" "1"}', [3]),
        (package(peerDependencies={"a": "1"}, devDependencies={"a": "1"}), []),
    ],
)
def test_package_json_consistency(awkward, text, expected):
    assert lines(edit(awkward, "package_json_consistency", {"package.json": text})) == expected


def test_every_kind_of_range_is_valid(awkward):
    ranges = (
        "",
        "*",
        "1.x",
        "^1.2.3-rc.1+b",
        ">= 1 <2 || ~3.1",
        "1 - 2",
        "v1.0.0",
        "next",
        "workspace:^",
        "a/b#c",
        "..",
    )
    text = package(dependencies={f"p{at}": each for at, each in enumerate(ranges)})
    assert not introduced(edit(awkward, "package_json_consistency", {"package.json": text}))


@pytest.mark.parametrize(
    ("before", "after", "dropped"),
    [
        (package(exports="./a.js", files=["a.js"]), package(), '"exports", "files"'),
        (package(), '{"name": "shop"}', '"version"'),
        (package(main="a.js"), package(exports="./a.js"), None),
        (package(main="a.js", private=True), package(private=True), None),
        (package(main="a.js"), package(private=True), None),
        (package(main="a.js"), "{", None),
    ],
)
def test_publishing_fields(awkward, before, after, dropped):
    awkward.write({"package.json": before})
    found = messages(edit(awkward, "package_json_publish_invariants", {"package.json": after}))
    assert [f"drops {dropped}," in each for each in found] == ([True] if dropped else [])
