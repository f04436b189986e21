"""Each kind of false flag, beside the nearest text that must still be flagged. None of this needs the model."""

import time

import pytest

from interlinked_harness.core.config.scanner import Label, ScannerSettings
from interlinked_harness.privacy.findings import findings_in
from interlinked_harness.privacy.spans import Span
from tests.unit.test_privacy import values_in

STAND_INS = [
    ("{person|Alice Smith}", "{person|Alice Okonjo}"),
    ("{email|user1@acme.com}", "{email|okonjo@acme.com}"),
    ("{email|testuser@mail.com}", "{email|testa@mail.com}"),
    ('placeholder="{person|Ada Vell}"', 'value="{person|Ada Vell}"'),
    ("{phone|(555) 123-4567}", "{phone|(555) 382-9174}"),
    ('help_text="Such as {phone|020 7946 0000}"', 'note="Such as {phone|020 7946 0000}"'),
    ("{phone|212-555-1212}", "{phone|212-855-1212}"),
    ("{address|456 Oak Avenue}", "{address|458 Oak Avenue}"),
    ("{address|12345 Musterstadt}", "{address|04177 Leipzig}"),
    ("card {account_number|4242 4242 4242 4242}", "card {account_number|4242 4917 0385 2261}"),
    ("ssn ***-**-{account_number|6710}", "ssn {account_number|6710}"),
    ("password={secret|testpass123}", "password={secret|testpass8841}"),
    ("password={secret|MyP@ssw0rd!}", "password={secret|MyP@ssw0rdHeron!}"),
    ("db.dev --password={secret|Password123}", "db.prod --password={secret|Password123}"),
    ("key={secret|sk-xxxxxxxx}", "key={secret|sk-xq7xLm2x}"),
    ("key={secret|0123456789abcdef}", "key={secret|0f1e2d3c4b5a6978}"),
    ("Bearer {secret|eyJhbGciOi}...", "Bearer {secret|eyJhbGciOi}"),
    ("pg://app:postgres@db:{secret|5432/dev}", "pg://app:sunflower@db:{secret|5432/dev}"),
    ("{secret|amqp://guest:guest@mq/jobs}", "amqp://guest:guest@mq/{secret|Zk82Lq0Xv7}"),
]
MACHINE_VALUES = [
    ('"run_id": "{account_number|8841937705}"', '"patient_id": "{account_number|8841937705}"'),
    ("job {account_number|8841937705}", "bsn {account_number|8841937705}"),
    ('"id": {account_number|8841937705}', "ID: {account_number|8841937705}"),
    ("ts={phone|1718031122}", "message {phone|2068417753}"),
    ("logs {secret|web-7c9b6d4f58-mn4tz}", "token {secret|web-7c9b6d4f58-mn4tz}"),
    ("show {secret|91be5d03c7aa}", "redis-cli -a {secret|91be5d03c7aa}"),
    ("name,image\nweb,{secret|91be5d03c7aa}", "name,password\nweb,{secret|91be5d03c7aa}"),
    ("get {secret|evt_Xk29fjQpL7mN}", "get {secret|hvs_Xk29fjQpL7mN}"),
    ("k = {secret|0x4c0883a69102937d}", "k = {secret|0x4c0883a69102937d6231471b5dbb6204}"),
    ("v1 h1:{secret|ScX5w1eTa3QqT8oi6}", "v1 me:{secret|ScX5w1eTa3QqT8oi6}"),
    ("see {account_number|PROJ-48213}", "see {account_number|MRN-48213}"),
    ("{account_number|1772446447123}", "{account_number|4772446447123}"),
    ("const N: u64 = {account_number|30918274456}", "const ACCOUNT: u64 = {account_number|30918274456}"),
    ("kill {account_number|28417}", "account {account_number|28417}"),
    ("mul({account_number|2685821657736338717})", "pay({account_number|26858216577})"),
    ("{account_number|2024-05-17T08:30:00Z}", "{account_number|2024-0517-0830}"),
    ("h * {account_number|2654435761}", "h {account_number|2654435761}"),
    ("{account_number|490617784 318204412}", "{account_number|4906 1778 4318}"),
    (r"{account_number|xb1\xb4\u02c2}", "{account_number|xb1-xb4-02c2}"),
    ("go get {url|a.org/b/cobra@v1.8.1}", "get {url|a.org/b/cobra@tidemail.org}"),
]
MENTIONS = [
    ("Author: {person|Ada Vell} <{email|av@tidemail.org}>", "From: {person|Ada Vell} <{email|av@tidemail.org}>"),
    ("# Copyright (c) 2024 {person|Ada Vell}", "Copyright complaint from {person|Ada Vell}"),
    ("Signed-off-by: {person|Ada Vell}", "Refund {person|Ada Vell}. Signed-off-by: me"),
    ("// Written by {person|Ada Vell}", "// Sued by {person|Ada Vell}"),
    ('"author": "{person|Ada Vell} <a>"', '"author": "{person|Ada Vell}", "comment": "hi"'),
    ("a91c3f2 ({person|Ada Vell} 2024-08-12 9) x", "a91c3f2 (Bo 2024-08-12 9) " + "x " * 40 + "{person|Ada Vell}"),
    ("{email|support@tidewater.app}", "{email|support.larsen@tidewater.app}"),
    ("{email|etl@p.iam.gserviceaccount.com}", "{email|etl@tidemail.org}"),
    ("/docs/ {person|@lpereira}", "{person|lpereira@tidemail.org}"),
    ('greet("{person|Maria}")', "{person|Maria} is pregnant"),
    ("{person|Okafor}", "Mr. {person|Okafor}"),
    ("{person|Halvard}\n{person|Petra}", "{person|Halvard},{person|Nygaard}"),
    ("{person|tomasz}/fix", "{person|田中美咲}"),
    ("{person|git cherry-pick}", "{person|git commit -m 'Ada Vell}'"),
    ("blame {person|src/index.ts}", "open {person|ada_vell.pdf}"),
    ("{person|panicDeferFatal}", "{person|adaVell}"),
    ("   Contributed by {person|Ada Vell}", "$500 contributed by {person|Ada Vell}"),
    ("street: {address|str}", "street: {address|4 Larkspur Rd}"),
    ("TZ=Australia/{person|Lord_Howe}", "cases/{person|Lord_Howe}"),
    ("address: {address|Calle y número}", "address: {address|Calle Olmo 4}"),
    ("city={address|San Francisco}", "she lives in {address|San Francisco}"),
    ("at {address|48.8566, 2.3522}", "at {address|48.856614, 2.352222}"),
]


@pytest.mark.parametrize(("harmless", "private"), [*STAND_INS, *MACHINE_VALUES, *MENTIONS])
def test_a_look_alike_passes_and_its_private_neighbour_does_not(harmless, private):
    assert values_in(harmless) == []
    assert values_in(private) != []


def test_a_doubtful_value_counts_beside_private_data():
    assert values_in("{person|John Smith}, {phone|617-482-9035}") == ["John Smith", "617-482-9035"]


def test_a_doubtful_name_does_not_make_a_date_private():
    assert values_in("{person|John Smith}, {date|1990-01-01}") == []


def test_what_a_rule_finds_is_never_doubtful():
    assert values_in("job {account_number|PROJ-42}", patterns=[{"regex": r"PROJ-\d+"}]) == ["PROJ-42"]


@pytest.mark.parametrize("label", list(Label))
@pytest.mark.parametrize("piece", ["a-", "A", "test", "1 ", "a://a:", "# by "])
def test_a_huge_span_is_judged_quickly(label, piece):
    text = piece * (50_000 // len(piece))
    began = time.process_time()
    findings_in(text, [Span(0, len(text), label)], ScannerSettings())
    assert time.process_time() - began < 2
