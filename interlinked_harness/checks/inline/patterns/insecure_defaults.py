"""Shortcuts that are convenient in development and harmful in production."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile
from interlinked_harness.checks.inline.shapes import (
    CALLS,
    NAMED_FUNCTIONS,
    STRINGS,
    ancestors,
    around,
    callee_of,
    calls,
    enclosing,
    field_text,
    function_name,
    is_side_program,
    kind_of,
    unexcused,
)
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import C_CPP, JS, PYTHON, TS
from interlinked_harness.core.syntax.source import line_of, text_of

_SETTINGS = ("keyword_argument", "assignment", "assignment_statement", "assignment_expression", "keyed_element", "pair")
_LONGEST_SETTING = 120
_TLS_OFF = lazy_regex(
    r"(?:.*\.)?(?:(?:verify_mode|cert_reqs)=(?:ssl\.)?CERT_NONE|InsecureSkipVerify[:=]true|rejectUnauthorized[:=]false)"
    r"|.*(?:NODE_TLS_REJECT_UNAUTHORIZED]?=0|=ssl\._create_unverified_context(?:\(\))?|(?:session|client)\.verify=False)"
)
_HTTP_CALL = lazy_regex(r"(?:\b(?:get|post|put|patch|delete|head|request|stream)|Client|Session|Connector|Transport)$")
_IS_A_CHOICE = lazy_regex(r"verif|secur|ssl|tls|cert|unauthori|strict|self_?signed", re.I)
_NAMED_AS_UNSAFE = lazy_regex(r"unverified|insecure|no_?verify|unsafe", re.I)

_HASHER = (
    r"(?:new )?(?:\w+(?:\.|::))*(?:(?i:md5|sha1)(?:Hex|(?:\.|::)(?:New|Sum|new|digest|compute|hash))?"
    r"|createHash|getInstance|new|digest)"
)
_WEAK_HASH = lazy_regex(r"[^(]*?(?:\(\s*[\"'`])?\b(?:md5|sha-?1)(?!\d)", re.I)
_GUARDS_SOMETHING = lazy_regex(r"passw|pwd|secret|credential|api_?key|(?:auth|reset|session|csrf)_?token", re.I)

_LOOPBACK = lazy_regex(r"\w?[\"'`](?:(?:https?|wss?)://)?(?:localhost|127\.0\.0\.1|\[::1\]):[1-9]\d+")
_CONNECTS = lazy_regex(
    r"(?:\bfetch|urlopen|WebSocket|EventSource|[Cc]onnect|\bDial\w*|NewRequest\w*|URI\.create"
    r"|(?:requests|httpx|axios|https?|[Cc]lient|session|reqwest)(?:\.|::)(?i:get|post|put|patch|delete|request))$"
)
_NAMES_A_SERVICE = lazy_regex(r"(?:api|base|server|backend|service)_?(?:url|uri)|endpoint|api_?base", re.I)
_MEANT_LOCALLY = lazy_regex(r"default|fallback|local|dev|test|debug|mock|example|config|setting", re.I)


def _turns_tls_off(setting: Node) -> bool:
    if setting.end_byte - setting.start_byte > _LONGEST_SETTING:
        return False
    text = re.sub(r"[\s\"']", "", text_of(setting))
    if text in ("verify=False", "verify_ssl=False") and setting.type == "keyword_argument":
        call = enclosing(setting, CALLS)
        return bool(call and _HTTP_CALL.search(callee_of(call)))
    return _TLS_OFF.fullmatch(text) is not None


def _unconditionally_unverified(file: SourceFile) -> Iterator[Node]:
    """Find the settings that always switch TLS verification off.

    Code that lets its user opt out, or that checks the certificate itself, is not reported.
    """
    for setting in filter(_turns_tls_off, file.nodes(*_SETTINGS)):
        conditions = [field_text(each, "condition") for each in around(setting, ("if_statement", "elif_clause"))]
        if not (
            any(map(_IS_A_CHOICE.search, conditions))
            or _NAMED_AS_UNSAFE.search(function_name(setting))
            or re.search("(?i)verif|insecure", field_text(enclosing(setting, NAMED_FUNCTIONS), "parameters"))
            or re.search("Verify(?:PeerCertificate|Connection)", text_of(setting.parent))
        ):
            yield setting


def _weakly_hashed_secrets(file: SourceFile) -> Iterator[Node]:
    """Find the weak hashes that seem to protect a secret. As a checksum or a cache key, these hashes do no harm."""
    lines = file.text.split("\n")
    for call in calls(file, _HASHER):
        text = text_of(call)
        if _WEAK_HASH.match(text) and "usedforsecurity" not in text:
            context = f"{function_name(call)} {lines[line_of(call) - 1][:300]} {text}"
            if _GUARDS_SOMETHING.search(context):
                yield call


def _is_the_only_address(literal: Node) -> bool:
    """Tell whether this address is connected to, or named as a service's address, with no way to override it."""
    user = next((each for each in ancestors(literal) if each.type != "expression_list"), None)
    if user and user.type in ("argument_list", "arguments") and user.parent:
        return _CONNECTS.search(callee_of(user.parent)) is not None
    if kind_of(user) in ("assignment", "variable_declarator", "const_spec", "const_item"):
        name = field_text(user, "name") or field_text(user, "left")
        return bool(name.isupper() and _NAMES_A_SERVICE.search(name) and not _MEANT_LOCALLY.search(name))
    return False


def _fixed_loopback_addresses(file: SourceFile) -> Iterator[Node]:
    if is_side_program(file) or _MEANT_LOCALLY.search(file.name.rpartition("/")[2]):
        return
    for literal in file.nodes(*STRINGS):
        if (
            _LOOPBACK.match(text_of(literal))
            and _is_the_only_address(literal)
            and not around(literal, ("if_statement",))
        ):
            yield literal


PATTERNS = (
    Pattern(
        id="ubs_tls_verify_disabled",
        file_types=(*PYTHON, ".go", *TS, *JS),
        find=unexcused(_unconditionally_unverified),
        message="With certificate checks off, anyone on the path can read this traffic. Trust the right CA instead.",
        flags=(
            "reply = requests.get(url, verify=False)",
            "context.verify_mode = ssl.CERT_NONE",
            Sample("src/client.go", "var config = &tls.Config{InsecureSkipVerify: true}\n"),
            Sample("src/client.ts", "const agent = new https.Agent({ rejectUnauthorized: false });\n"),
            Sample("src/client.js", "process.env.NODE_TLS_REJECT_UNAUTHORIZED = '0';\n"),
        ),
        ignores=(
            "requests.get(url, verify=options.verify)",
            "jwt.decode(token, verify=False)",
            "if not verify_ssl:\n    context.verify_mode = ssl.CERT_NONE",
            Sample("src/client.go", "var c = tls.Config{InsecureSkipVerify: true, VerifyConnection: pinned}\n"),
            Sample("src/client.ts", "// rejectUnauthorized: false\n"),
        ),
        scope=Scope.SOURCE,
        weight=0.85,
        clues=("verify", "CERT_NONE", "_unverified_", "InsecureSkipVerify", "rejectUnauthorized", "NODE_TLS_"),
    ),
    Pattern(
        id="ubs_weak_hash",
        file_types=(*PYTHON, *TS, *JS, ".go", ".java", ".rs", *C_CPP),
        find=unexcused(_weakly_hashed_secrets),
        message="MD5 and SHA-1 do not protect a secret. Use scrypt or Argon2 for passwords, and SHA-256 otherwise.",
        flags=(
            "import hashlib\nstored = hashlib.md5(password.encode()).hexdigest()",
            "def hash_password(text):\n    return hashlib.new('sha1', text)",
            Sample("src/auth.ts", "const stored = createHash('md5').update(password).digest('hex');\n"),
            Sample("src/auth.go", "var stored = sha1.Sum([]byte(password))\n"),
            Sample("src/Auth.java", 'class Auth { void hashPassword() { MessageDigest.getInstance("SHA-1"); } }\n'),
            Sample("src/auth.rs", "fn store(password: &str) { md5::compute(password); }\n"),
            Sample("src/auth.c", "void store(void) { MD5(password, size, out); }\n"),
        ),
        ignores=(
            "cache_key = hashlib.md5(url.encode()).hexdigest()",
            "hashlib.sha1(secret, usedforsecurity=False)",
            "hmac.new(secret, body, hashlib.sha1)",
            Sample("src/auth.js", "createHash('sha256').update(secret); // not md5\n"),
        ),
        scope=Scope.SOURCE,
        weight=0.75,
        clues=("md5", "Md5", "MD5", "sha1", "Sha1", "SHA1", "SHA-1"),
    ),
    Pattern(
        id="ubs_hardcoded_localhost",
        file_types=(*PYTHON, *TS, *JS, ".go", ".java", ".rs"),
        find=unexcused(_fixed_loopback_addresses),
        message="This address works only on your machine. Read it from the configuration, with this as the default.",
        flags=(
            'reply = requests.get("http://localhost:8000/orders")',
            'API_URL = "http://127.0.0.1:5000"',
            Sample("src/orders.ts", "await fetch(`http://localhost:3000/orders/${id}`);\n"),
            Sample("src/orders.go", 'func load() { http.Get("http://localhost:8080/orders") }\n'),
            Sample("src/Orders.java", 'class Orders { static final String BASE_URL = "http://localhost:8080"; }\n'),
            Sample("src/orders.rs", 'fn load() { TcpStream::connect("127.0.0.1:6379"); }\n'),
        ),
        ignores=(
            'API_URL = os.environ.get("API_URL", "http://localhost:8000")',
            'DEFAULT_API_URL = "http://localhost:8000"',
            'print("http://localhost:8000")',
            Sample("src/orders.ts", "const API_URL = process.env.API_URL ?? 'http://localhost:3000';\n"),
            Sample("src/serve.go", 'func serve() { net.Listen("tcp", "127.0.0.1:8080") }\n'),
            Sample("examples/orders.py", 'requests.get("http://localhost:8000/orders")\n'),
        ),
        scope=Scope.SOURCE,
        clues=("localhost:", "127.0.0.1:", "[::1]:"),
    ),
)
