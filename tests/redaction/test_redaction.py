import json
import random
import subprocess
import sys

import pytest

from kemory.redaction import find_secrets, redact, redact_data, strip_private
from tests.redaction import core_kinds, everyday_kinds, wider_kinds
from tests.redaction.fakes import leaks, sample

TABLES = {"core": core_kinds, "wider": wider_kinds, "everyday": everyday_kinds}
SECRETS = {f"{at}-{name}": kind for at in TABLES for name, kind in TABLES[at].SECRETS.items()}
HARMLESS = {f"{at}-{name}": kind for at in TABLES for name, kind in TABLES[at].HARMLESS.items()}
SEEDS = range(10)
TOKEN = sample("ghp_<<alnum:36>>", 0)[0]
PASSWORD = sample("<<pw:12>>", 0)[0]


@pytest.mark.parametrize("kind", SECRETS)
def test_a_secret_is_withheld(kind):
    for seed in SEEDS:
        text, secrets = sample(SECRETS[kind], seed)
        assert not leaks(secrets, redact(text))


@pytest.mark.parametrize("kind", HARMLESS)
def test_harmless_text_is_untouched(kind):
    for seed in SEEDS:
        text, _ = sample(HARMLESS[kind], seed)
        assert redact(text) == redact(text, wary=True) == text


@pytest.mark.parametrize(
    "template",
    [
        "«<<hex:32>>»",
        "«<<lower:40>>»",
        "here it is: «A1b<<alnum:29>>»",
        "Try `«Zq7<<url:40>>»` instead, the old one expired.",
        "and «X9y<<b64:40>>=».",
        "MAILER=«K4m<<alnum:21>>»\nPORT=80",
        "cipher = Fernet(b'«d4_Xy<<alnum:38>>=»')",
        "«<<alnum:4>>!Kq7<<alnum:4>>^x»",
        "`«<<hex:32>>»`",
        "«<<uuid:4>>» <- that's the api key",
        "try this one «<<hex:40>>» and tell me if it authenticates",
        "test account: qa@example.com «Tr<<word:6>><<digits:2>>»",
        "net use Z: /user:bob «Tr<<word:6>><<digits:2>>#»",
        "INSERT INTO people (email, password) VALUES ('a@example.com', '«Tr<<word:6>>42»');",
        "It's «Tr<<word:4>><<digits:2>>».",
        "here you go\n\n«z<<lower:39>>»",
        "vault write «Qz<<alpha:30>>»",
        "Use this password to go on:\n\n«<<hex:32>>»\n\nIt is also on disk.",
        "new Sequelize('app', 'root', '«purple<<digits:2>>»')",
        "client = Client('«Q2w<<alnum:45>>»')",
    ],
)
def test_a_prompt_also_loses_a_key_that_nothing_names(template, chat, captured):
    for seed in SEEDS:
        text, secrets = sample(template, seed)
        assert redact(text, wary=True) == text.replace(secrets[0], "[REDACTED]")
        assert redact(text) == text  # Whoever stores an id on purpose keeps it.
    chat().say(text).stop()
    assert captured() == ["- " + text.replace(secrets[0], "[REDACTED]")]


@pytest.mark.parametrize(
    "template",
    [
        "The user id is <<alnum:28>>, and the sheet <<url:44>>.",
        "Revert <<hex:40>> please",
        "src/components/OAuth2CallbackHandler/useOAuth2Callback",
        "Rename AbstractHttp2ConnectionHandlerBuilder2 and test_Base64UrlEncoder_v2_roundtrip",
        "Open /tmp/build/<<alnum:32>>/log and <<alnum:32>>.png",
    ],
)
def test_a_prompt_keeps_ids_names_and_paths(template):
    for seed in SEEDS:
        text, _ = sample(template, seed)
        assert redact(text, wary=True) == text


@pytest.mark.parametrize(
    "template",
    [
        "İstanbul 🙂 \ud800 {token}\r\nnext",
        "postgres://app:{password}@db.example.com/shop",
        '{{"password": "{password}", "port": 1}}',
        "a?password={password}&page=2",
        "Server=a;Password={password};Timeout=3",
        "The password is {password}, thanks.",
        "<password>{password}</password>",
    ],
)
def test_only_the_secret_is_replaced(template):
    expected = template.format(token="[REDACTED]", password="[REDACTED]")
    assert redact(template.format(token=TOKEN, password=PASSWORD)) == expected


def test_secrets_are_withheld_in_any_surroundings():
    rng = random.Random(1)
    kinds = [*HARMLESS.values(), *SECRETS.values()]
    for seed in range(5):
        for template in SECRETS.values():
            text, secrets = sample(template, seed)
            before, after = (sample(rng.choice(kinds), seed + 100)[0] for _ in range(2))
            whole = f"{before}\n\n{text}\n\n{after}"
            if seed % 2:
                whole = whole.replace("\r\n", "\n").replace("\n", "\r\n")
            assert not leaks(secrets, redact(whole)), whole


def test_spliced_text_never_raises_and_redacts_once_and_for_all():
    rng = random.Random(2)
    texts = [sample(kind, 0)[0] for kind in (*SECRETS.values(), *HARMLESS.values())]
    texts += ["[REDACTED]", "\"'`\\\n\r\t\0İß\ud800"]
    for _ in range(4000):
        parts = rng.choices(texts, k=rng.randint(1, 4))
        text = "".join(part[rng.randrange(9) : rng.randint(0, len(part))] for part in parts)
        edges = [edge for start, end, _ in find_secrets(text) for edge in (start, end)]
        assert edges == sorted(set(edges))
        assert all(0 <= edge <= len(text) for edge in edges)
        wary = rng.random() < 0.5
        once = redact(text, wary=wary)
        assert redact(once, wary=wary) == once


def test_findings_name_their_place_and_family():
    assert find_secrets(f"use {TOKEN} now") == [(4, 44, "vendor")]
    assert find_secrets("password=[REDACTED]") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a<private>b</private>c<private>d</private>e", "ace"),
        ("a<PRIVATE>b\nb</Private >c", "ac"),
        ("a<private>b<private>c</private>d</private>e", "ae"),
        ('a<private reason="x">b</private>c', "ac"),
        ("a<private note>b</private>c", "ac"),
        ("a<private>b", "a"),
        ('a<private reason="x">b', "a"),
        ("a</private>b", "a</private>b"),
        ("a<privateKey>b<div>", "a<privateKey>b<div>"),
        ("ssh -i <private key> host", "ssh -i <private key> host"),
    ],
)
def test_private_text_is_dropped(text, expected):
    assert strip_private(text) == expected


def test_data_is_redacted_by_content_and_by_name():
    data = {
        "note": f"use {TOKEN}",
        "db": {"password": "two words", "pin": 4821, "port": 5432, "useSecret": True},
        "apiKey": [PASSWORD],
        "secret": {"prod": PASSWORD, "name": "shop"},
        "env": [{"name": "DB_PASSWORD", "value": PASSWORD}],
        "key": "theme",
        "max_tokens": 4096,
        "token": None,
        TOKEN: 1.5,
    }
    original = json.dumps(data)
    assert redact_data(data) == {
        "note": "use [REDACTED]",
        "db": {"password": "[REDACTED]", "pin": "[REDACTED]", "port": 5432, "useSecret": True},
        "apiKey": ["[REDACTED]"],
        "secret": {"prod": "[REDACTED]", "name": "shop"},
        "env": [{"name": "DB_PASSWORD", "value": "[REDACTED]"}],
        "key": "theme",
        "max_tokens": 4096,
        "token": None,
        "[REDACTED]": 1.5,
    }
    assert json.dumps(data) == original


@pytest.mark.parametrize("prompt", ["Tidy the user page.", "yes", "Move to python3.12 now"])
def test_an_ordinary_prompt_loads_no_family(prompt):
    code = (
        "import sys; sys.modules['re'] = None; from kemory.redaction import redact;"
        f"redact({prompt!r}, wary=True);"
        "print(*sorted(name for name in sys.modules if name.startswith('kemory.redaction.')))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert loaded == ["kemory.redaction.families", "kemory.redaction.scanning"]
