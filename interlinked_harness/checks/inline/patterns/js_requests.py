"""JavaScript that trusts a web request, or exposes a session."""

import re
from itertools import islice

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, calls
from interlinked_harness.checks.inline.js_values import is_from_request, leading_part
from interlinked_harness.checks.inline.pattern import Pattern, Scope
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.source import text_of

_SESSION = lazy_regex(r"sess|token|auth|jwt|\bsid\b", re.I)
_FOR_SCRIPTS = lazy_regex(r"[cx]srf", re.I)
_LOG_LEVELS = ("log", "trace", "debug", "info", "warn", "error", "fatal")


def _holds_a_session(name: str) -> bool:
    return bool(_SESSION.search(name)) and not _FOR_SCRIPTS.search(name)


def _exposes_cookie(call: Node, script: Script) -> bool:
    given = js.arguments(call)
    if len(given) < 2:
        return False
    if (js.string_value(given[0]) or "").lower() == "set-cookie":
        return _header_lacks_flags(script.value(given[1]))
    is_setter = js.name_of(call) == "cookie" or js.dotted(call) in ("reply.setCookie", "cookieStore.set")
    if not (is_setter and js.receiver(call)) or js.string_value(given[1]) == "":
        return False
    options = js.properties(script.value(given[2])) if given[2:] else {}
    return (
        _holds_a_session(text_of(given[0]))
        and options is not None
        and any(flag not in options or options[flag].type == "false" for flag in ("httpOnly", "secure"))
    )


def _header_lacks_flags(header: Node) -> bool:
    name, _, rest = text_of(header).lower().partition("=")
    flags = rest.partition(";")[2]
    return (
        header.type in ("string", "template_string")
        and _holds_a_session(name)
        and not rest.startswith(";")
        and rest.count("${") - flags.count("${") <= 1
        and not ("httponly" in flags and "secure" in flags)
        and not re.search(r"(?<!=)\$\{", flags)
    )


def _formats_with_request(call: Node, script: Script) -> bool:
    given, logger = js.arguments(call), js.receiver(call)
    # Alone, the first argument is printed as it is. An object there is not a format either.
    return (
        len(given) > 1
        and logger is not None
        and js.name_of(logger) in ("console", "log", "logger")
        and js.is_built_text(script.value(given[0]))
        and is_from_request(given[0], script)
    )


def _redirects_anywhere(call: Node, script: Script) -> bool:
    target = next((each for each in js.arguments(call) if each.type != "number"), None)
    start = leading_part(target, script) if target else None
    return bool(target and start and is_from_request(start, script) and not _may_be_checked(target, script))


def _may_be_checked(target: Node, script: Script) -> bool:
    branch, function = script.spans("if_statement").around(target), script.function_around(target)
    if branch and text_of(target) in text_of(js.field(branch, "condition")):
        return True
    # A third mention, besides the declaration and this use, may be the check.
    return function is not None and any(islice(script.uses(text_of(target), function), 2, None))


PATTERNS = (
    Pattern(
        id="cookie_missing_security_flags",
        file_types=js.SCRIPTS,
        find=calls("cookie", "setCookie", "set", "setHeader", "header", "append", where=_exposes_cookie),
        message="Scripts or plain HTTP can read this session cookie. Set both httpOnly and secure.",
        flags=(
            "function signIn(res, id) { res.cookie('session', id); }",
            "reply.setCookie('token', jwt, { httpOnly: true, secure: false })",
            "res.setHeader('Set-Cookie', `sid=${id}; Path=/; Max-Age=${age}`)",
        ),
        ignores=(
            "res.cookie('session', id, { httpOnly: true, secure: isProduction })",
            "res.cookie('session', id, options); res.cookie('session', id, { ...options }); res.cookie('session', '')",
            "res.cookie('theme', 'dark'); res.cookie('csrf_token', token); cache.set('session', id)",
            "res.setHeader('Set-Cookie', `sid=${id}; HttpOnly; Secure`)",
            "res.setHeader('Set-Cookie', 'sid=; Max-Age=0')",
            "res.setHeader('Set-Cookie', `sid=${id}; ${flags}`)",
        ),
        scope=Scope.SOURCE,
        weight=0.75,
        clues=("ookie",),
    ),
    Pattern(
        id="logger_format_user_input",
        file_types=js.SCRIPTS,
        find=calls(*_LOG_LEVELS, where=_formats_with_request),
        message="Request data is in the format string, where a %s garbles the log. Pass it as a later argument.",
        flags=(
            "function logFailure(req, error) { console.error(`no user ${req.params.id}`, error); }",
            "const { name } = req.body; logger.info('hello ' + name, extra)",
        ),
        ignores=(
            "console.log('user %s', req.params.id)",
            "console.log(`user ${req.params.id}`)",
            "logger.info(req.body, 'received'); logger.info(`took ${ms}`, extra)",
        ),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("req", "ctx", "searchParams"),
    ),
    Pattern(
        id="ubs_unchecked_redirect",
        file_types=js.SCRIPTS,
        find=calls("redirect", where=_redirects_anywhere),
        message="The request chooses where this redirects, so it can lead to any site. Allow only your own paths.",
        flags=(
            "function goBack(req, res) { res.redirect(req.query.next); }",
            "function f() { const to = url.searchParams.get('to') ?? '/'; return redirect(302, to) }",
        ),
        ignores=(
            "res.redirect('/login'); res.redirect(config.home)",
            "res.redirect(`/users/${req.params.id}`); res.redirect(base + req.params.id)",
            "function f() { const to = req.query.to; if (!isLocal(to)) return; res.redirect(to) }",
            "if (allowed.has(req.query.to)) res.redirect(req.query.to)",
        ),
        scope=Scope.SOURCE,
        weight=0.8,
        clues=("redirect(",),
    ),
)
