"""Mistakes in React components and in HTML."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from interlinked_harness.checks.inline import javascript as js
from interlinked_harness.checks.inline.js_script import Script, script_of
from interlinked_harness.checks.inline.pattern import Pattern, Sample, Scope, SourceFile
from interlinked_harness.core.lazy_regex import lazy_regex
from interlinked_harness.core.syntax.profiles import JSX
from interlinked_harness.core.syntax.source import text_of

_HTML = (".html", ".htm", ".vue", ".svelte", ".astro")
_SUBSCRIBES = ("addEventListener", "addListener", "setInterval", "subscribe", "observe")
_CANCELS = lazy_regex(r"\b(?:once|signal|clearInterval|unsubscribe|disconnect|remove\w*Listener)\b")
_EFFECTS = ("useEffect", "useLayoutEffect")


def _tags(file: SourceFile) -> list[Node]:
    return [tag for tag in file.nodes("jsx_opening_element", "jsx_self_closing_element") if not tag.has_error]


def _index_keys(file: SourceFile) -> Iterator[Node]:
    """Find the React keys that are the index in a `map`.

    An index is a sound key for a list that never changes order, so there must be a sign that this one does.
    """
    script = script_of(file)
    callbacks = {given[0] for call in script.calls("map") if (given := js.arguments(call))}
    for tag in _tags(file):
        key = js.attributes(tag).get("key")
        callback = script.function_around(tag)
        if key is None or callback is None or callback not in callbacks:
            continue
        item, index, *_ = *map(text_of, js.parameters(callback)), "", ""
        signs = rf"\b{re.escape(item)}\.id\b|(?i:remove|delete|splice|move)\w*\({re.escape(index)}\b"
        if text_of(key) in (index, f"`${{{index}}}`", f"String({index})") and re.search(signs, text_of(callback)):
            yield key


def _uncancelled_subscriptions(file: SourceFile) -> Iterator[Node]:
    script = script_of(file)
    effects = (given[0] for call in script.calls(*_EFFECTS) if (given := js.arguments(call)))
    without_cleanup = {
        effect
        for effect in effects
        if js.field(effect, "body").type == "statement_block"
        and not any(map(js.children, script.own(effect, "return_statement")))
        and not _CANCELS.search(text_of(effect))
    }
    for call in script.calls(*_SUBSCRIBES):
        if script.function_around(call) in without_cleanup and not _is_made_here(js.receiver(call), call, script):
            yield call


def _is_made_here(target: Node | None, call: Node, script: Script) -> bool:
    """Tell whether a listener's target is created in the same function that adds the listener.

    A listener on the effect's own image or element goes away with it.
    """
    made = script.value(target) if target else call
    is_own = script.function_around(made) == script.function_around(call)
    return is_own and js.name_of(made) in ("Image", "Audio", "FileReader", "createElement")


def _keeps_opener(target: str | None, rel: str | None) -> bool:
    return (target or "").lower() == "_blank" and not re.search("noopener|noreferrer", rel or "", re.I)


def _new_tab_links(file: SourceFile) -> Iterator[Node | int]:
    if file.root is None:
        yield from _new_tab_links_in_html(file.text)
    for tag in _tags(file):
        given = js.attributes(tag)
        target, rel = (js.string_value(given[name]) if name in given else "" for name in ("target", "rel"))
        is_plain = text_of(js.field(tag, "name")) == "a" and "..." not in given and rel is not None
        if is_plain and _keeps_opener(target, rel):
            yield tag


def _new_tab_links_in_html(text: str) -> list[int]:
    from html.parser import HTMLParser  # the hook imports this module

    lines = []

    class Links(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            given = dict(attrs)
            if tag == "a" and ":rel" not in given and _keeps_opener(given.get("target"), given.get("rel")):
                lines.append(self.getpos()[0])

    # The parser raises on a marked section that it does not know.
    Links().feed(text.replace("<![", "<!"))
    return lines


PATTERNS = (
    Pattern(
        id="index_as_key",
        file_types=JSX,
        find=_index_keys,
        message="With the index as key, state sticks to the wrong row when the list changes. Use the item's own id.",
        flags=(
            "const RowsByIndex = ({ rows }) => rows.map((row, i) => <input key={i} name={row.id} />);",
            "rows.map((row, at) => <Row key={`${at}`} onClose={() => removeRow(at)}></Row>)",
        ),
        ignores=("rows.map((row, i) => <Row key={row.id} at={i} />)", "lines.map((line, i) => <p key={i}>{line}</p>)"),
        scope=Scope.SOURCE,
        weight=0.6,
        clues=("key={",),
    ),
    Pattern(
        id="missing_effect_cleanup",
        file_types=(*JSX, ".ts"),
        find=_uncancelled_subscriptions,
        message="This effect subscribes and never stops, so each run leaks. Return a function that cancels it.",
        flags=(
            "function useResizeLog(log) { useEffect(() => { window.addEventListener('resize', log); }, [log]); }",
            "React.useEffect(() => { if (!on) return; setInterval(tick, 1000) })",
        ),
        ignores=(
            "useEffect(() => { const id = setInterval(tick); return () => stop(id) })",
            "useEffect(() => store.subscribe(update), [])",
            "useEffect(() => { a.addEventListener('load', b, { once: true }) })",
            "useEffect(() => { const image = new Image(); image.addEventListener('load', b) })",
        ),
        scope=Scope.SOURCE,
        weight=0.75,
        clues=_EFFECTS,
    ),
    Pattern(
        id="target_blank_no_rel",
        file_types=(*JSX, *_HTML),
        find=_new_tab_links,
        message='In an old browser, the page that this link opens can control this one. Add rel="noopener".',
        flags=(
            'const NewTabLink = ({ url }) => <a href={url} target="_blank">open</a>;',
            Sample("a.html", "<![odd]><p>\n<A HREF=//example.com\nTARGET=_blank rel=nofollow>a</A>"),
        ),
        ignores=(
            '<><a target="_blank" rel="noreferrer" /><a target="_blank" rel={rel} /><a target="_blank" {...rest} /></>',
            Sample("a.html", '<!-- <a target="_blank"> --><a target="_blank" rel="noopener">a</a>'),
        ),
        on_by_default=False,  # current browsers imply noopener
        clues=("_blank",),
    ),
)
