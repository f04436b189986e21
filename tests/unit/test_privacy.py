import base64
import json
import random
import re

import msgspec
import numpy as np
import pytest

from interlinked_harness.agents.payload import read_event
from interlinked_harness.agents.registry import PROVIDERS
from interlinked_harness.core.config.layers import read_layer
from interlinked_harness.core.config.scanner import HttpSettings, Label, ScannerSettings, ScanPoints
from interlinked_harness.core.config.sensitivity import Level
from interlinked_harness.privacy import decoder, local, parts, runtimes
from interlinked_harness.privacy.disclosure import Flagged, Mask, previews
from interlinked_harness.privacy.findings import findings_in
from interlinked_harness.privacy.reading import flagged_in
from interlinked_harness.privacy.remote import RemoteModel
from interlinked_harness.privacy.sensitivity import level_of
from interlinked_harness.privacy.spans import CannotScan, Scanned, Span
from tests.helpers import TOKEN
from tests.model_server import EMAIL, NAME


def marked(text):
    """`{label|value}` stands for what the model would flag."""
    spans = []
    while found := re.search(r"\{(\w+)\|([^}]*)\}", text):
        text = text[: found.start()] + found[2] + text[found.end() :]
        spans.append(Span(found.start(), found.start() + len(found[2]), Label[found[1].upper()], 0.8))
    return text, spans


def values_in(text, **settings):
    text, spans = marked(text)
    return [
        text[each.start : each.end] for each in findings_in(text, spans, msgspec.convert(settings, ScannerSettings))
    ]


@pytest.mark.parametrize(
    ("value", "look_alike"),
    [
        ("4929 7731 0458 2269", "4929 7731 0458 2267"),
        ("4929773104582269", "4242424242424242"),
        ("NL91ABNA0417164300", "NL92ABNA0417164300"),
        ("536-48-7305", "000-48-7305"),
        ("JG 10 37 59 A", "AB123456C"),
        ("48291037F", "48291037Z"),
        (EMAIL.replace("@", "%40"), "jane%40example.com"),
        (base64.b64encode(EMAIL.encode()).decode(), base64.b64encode(b"nothing private in here").decode()),
        (TOKEN, "ghp_" + "x" * 36),
    ],
)
def test_the_rules_find_what_the_model_misses(value, look_alike):
    assert (values_in(f"a={value}&b"), values_in(f"a={look_alike}&b")) == ([value], [])


@pytest.mark.parametrize(
    ("text", "settings", "values"),
    [
        ("db://me:Xk29fjQpL@db.internal db://me:${PASS}@a", {}, ["Xk29fjQpL"]),
        ('{phone|":"+1 415 555 0173"} mail {email|a.b@tide}mail.org.', {}, ["+1 415 555 0173", "a.b@tidemail.org"]),
        ("{email|a@mail.example.com} {person|Jane Doe} {email|noreply@a.org} {person|user_name}", {}, []),
        ("{email|a@example.com.au}", {}, ["a@example.com.au"]),
        ("{date|2020-01-02} {url|https://a.org/b}", {}, []),
        ("{person|Ada Vell} {date|2020-01-02}", {"disabled_labels": ["private_person"]}, ["2020-01-02"]),
        (f"at {{secret|{'a1' * 20}}}", {}, []),
        (f"token {{secret|{'a1' * 20}}}", {}, ["a1" * 20]),
        ("{person|Ada Vell}", {"min_score": 0.9}, []),
        (
            "{email|a@Our.org} {email|b@your.org}",
            {"allowlist": [{"kind": "email_domain", "pattern": "our.org"}]},
            ["b@your.org"],
        ),
        (
            "{person|Ada Vell} {person|ada vell}",
            {"allowlist": [{"kind": "exact", "pattern": "Ada Vell"}]},
            ["ada vell"],
        ),
        ("badge EMP-0042", {"patterns": [{"regex": r"EMP-\d+"}]}, ["EMP-0042"]),
    ],
)
def test_filters_and_settings(text, settings, values):
    assert values_in(text, **settings) == values


def test_only_a_personal_file_sets_it_and_a_bad_entry_is_skipped(tmp_path):
    allowlist = [{"kind": "regex", "pattern": "a"}, {"kind": "UUID"}, {"kind": "prefix"}]
    (file := tmp_path / "a.json").write_text(json.dumps({"content_scanner": {"enabled": True, "allowlist": allowlist}}))
    layer = read_layer(file, committed=False)
    assert (layer.values["content_scanner"]["allowlist"], len(layer.invalid)) == ([{"kind": "UUID"}], 2)
    assert read_layer(file, committed=True).ignored == ["content_scanner"]


def test_no_piece_of_a_value_is_in_a_preview():
    chance = random.Random(0)
    for _ in range(300):
        words = chance.choices(
            ("plain", "x" * 30, "\n", "{person|Qzzv Wzzk}", "QZZV", "a_wzzk", "{email|zzq@zz}j.zzo"), k=40
        )
        text, spans = marked(chance.choice(" ,").join((*words, "{person|Qzzv Wzzk}")))
        flagged = [Flagged("qzzv.txt", text, findings_in(text, spans, ScannerSettings()))]
        assert not re.search("[zqw]", previews(flagged, Mask(flagged))[0], re.I), text


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("7,{person|Ada Vell},{phone|312 555 0148}", Level.CONFIDENTIAL),
        ("{email|a@b.org} {email|c@d.org} {email|e@f.org}", Level.CONFIDENTIAL),
        ("name,email,credit_limit,authorized\n{person|Ada Vell},{email|a@b.org}", Level.CONFIDENTIAL),
        ("* {person|Ada Vell}, {email|a@b.org}", Level.CONFIDENTIAL),
        ("password: {secret|Tarn-9041x}", Level.HIGHLY_CONFIDENTIAL),
        ("id,account\n1,{account_number|5530981247}", Level.HIGHLY_CONFIDENTIAL),
        (" * {person|Ada Vell} <{email|a@b.org}>, {address|4 Larkspur Rd}", Level.PUBLIC),
        ('author="{person|Ada Vell}",\nemail="{email|a@b.org}"', Level.PUBLIC),
        ("SEED = {account_number|5530981247}; hash = {secret|9f2c4e71b8a0}", Level.PUBLIC),
    ],
)
def test_what_raises_taint(text, level):
    assert level_of("git log -1; cat a.txt", *marked(text)) is level


def test_only_new_text_is_scanned_and_what_is_left_out_is_said(tmp_path):
    def texts(tool, **arguments):
        payload = json.dumps({"tool_name": tool, "tool_input": arguments}).encode()
        event = read_event(PROVIDERS["claude"], "PreToolUse", payload, str(tmp_path))
        assert not parts.is_outbound(event.call, ScanPoints(write_edit=False))
        return [each.text for each in parts.outbound(event)]

    (tmp_path / "a.txt").write_text("\ufeffold\r\n")
    patch = "*** Begin Patch\n*** Update File: a\n@@\n kept\n-old\n+new\n*** Add File: uv.lock\n+x\n*** End Patch"
    assert texts("Write", file_path="a.txt", content="old\nnew") == texts("apply_patch", command=patch) == ["new"]
    assert texts("Edit", file_path="a.txt", old_string="old", new_string="old\nnew") == ["new"]
    _, gap = flagged_in([parts.Part("a", "é" * 9)], [Scanned([], 2)], ScannerSettings(max_scan_bytes=7))
    assert gap == "of 9 characters the model read 2, and the pattern rules 3"


def test_the_decoder_allows_only_whole_spans():
    tags = ["O", *(f"{edge}-secret" for edge in "BIES")]
    likeliest = np.eye(5, dtype=np.float32)[[0, 1, 0, 3, 2]] * np.float32([[9], [9], [1], [9], [1]])
    assert [each[:2] for each in decoder.spans_of(likeliest + np.float32([0.1, 0, 0, 0, 0]), tags)] == [(1, 4)]


def test_windows_cover_each_token_once():
    chance = random.Random(0)
    texts = [list(range(size)) for size in (0, 1, 4096, 4097, 7680, 7681, *chance.sample(range(20_000), 5))]
    passes = list(local._passes(texts))
    assert max(sum(len(each.tokens) for each in windows) for windows in passes) == 4096
    for number, text in enumerate(texts):
        assert [
            t for windows in passes for each in windows if each.text == number for t in each.tokens[each.own]
        ] == text


@pytest.mark.parametrize("is_grouped", [True, False])
def test_a_served_model_in_either_shape(model_server, is_grouped, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "key")
    model, model_server.is_grouped = RemoteModel(HttpSettings(model_server.url, "MODEL_KEY")), is_grouped
    text = "é " * 3_997 + NAME + " and more" * 999
    ((span,),) = [each.spans for each in model.scan([text], 60)]
    assert (text[span.start : span.end], model_server.keys) == (NAME, {"Bearer key"})
    stranger = {"entity_group": "PER", "start": 0, "end": 1}
    for model_server.reply in (
        (200, {"error": NAME}),
        (200, [stranger]),
        (302, []),
        (200, [{"entity": "secret", "start": 0, "end": 99}]),
    ):
        with pytest.raises(CannotScan, match="server") as failure:
            model.scan([NAME], 60)
        assert NAME not in str(failure.value)
    hub = runtimes.source_of(msgspec.convert({"runtime": "huggingface"}, ScannerSettings))
    assert hub == HttpSettings("https://router.huggingface.co/hf-inference/models/openai/privacy-filter", "HF_TOKEN")
