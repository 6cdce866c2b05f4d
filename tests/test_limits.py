"""Input past a limit, and the odd forms that fuzzing and re-saved files have shown."""

import json

import pytest

from kemory import config, project
from kemory.auth import credentials, environments
from kemory.errors import KemoryError
from kemory.toolsets.prompts import library
from kemory.toolsets.rules import sources
from tests.bridge.client import Bridge


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(content) if isinstance(content, int) else file.write(content)


@pytest.fixture
def repo(make_repo, monkeypatch):
    monkeypatch.chdir(root := make_repo("shop"))
    return root


TOML_FAULTS = [
    (256_001, "more than 256,000 bytes"),
    (b"a = " + b"[" * 5000, "nested too deep"),
    (b"a." * 20 + b"a = 1", "more than 20 dotted parts"),
    (b"[[ " + b"'a' . \"b\"." * 10 + b"a ]]", "more than 20 dotted parts"),
]


@pytest.mark.parametrize(("content", "said"), TOML_FAULTS, ids=range(len(TOML_FAULTS)))
def test_a_toml_file_past_a_limit_is_named(kemory, repo, home, content, said):
    put(repo / ".kemory-rules.toml", content)
    assert said in sources.from_repository(project.find())[1][0]
    put(repo / ".kemory.toml", content)
    with pytest.raises(KemoryError, match=said):
        project.find()
    put(home / ".kemory/hosts/mine.toml", content)
    assert said in kemory("hosts", cwd=home).stderr


@pytest.mark.parametrize(
    ("name", "read"), [("config.json", config.source), ("environments.json", environments.choose)]
)
def test_a_json_file_past_a_limit_is_named(home, name, read):
    for content, said in ((256_001, "more than 256,000 bytes"), (b"[" * 200_000, "nested too")):
        put(home / ".kemory" / name, content)
        with pytest.raises(KemoryError, match=said):
            read("model")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_are_read_as_shells_save_them(repo, home, encoding, newline):
    def save(path, text):
        put(path, text.replace("\n", newline).encode(encoding))

    save(repo / ".kemory.toml", 'name = "café"\ncapture = false\n')
    save(repo / ".kemory-rules.toml", f'[[rules]]\ntext = "{"So. " * 30}"\non = "Path"\n')
    save(home / ".kemory/prompts/ship.md", "---\ndescription: Ship it\n---\nGo\non\0\n")
    found, prompt = project.find(), library.users()[0]["ship"]
    assert (found.name, found.captures) == ("café", False)
    assert sources.from_repository(found)[0][0]["on"] == "path"
    assert (prompt.description, prompt.body) == ("Ship it", "Go\non")


def test_an_environments_values_are_plain_text(home):
    file = home / ".kemory/environments.json"
    put(file, b'{"work": {"kemory_url": " http://127.0.0.1:9 "}}')
    assert environments.choose("work").url == "http://127.0.0.1:9"
    for value in (5, "a\x1b[32m"):
        put(file, json.dumps({"work": {"server_name": value}}).encode())
        with pytest.raises(KemoryError, match="server_name of 'work' must be plain text"):
            environments.choose("work")


def test_credentials_need_a_real_expiry(home):
    names = ("access_token", "refresh_token", "issuer", "client_id", "kemory_url")
    for expiry, is_usable in ((5, True), (float("nan"), False), (10**400, False)):
        fields = dict.fromkeys(names, "a") | {"version": 2, "expires_at": expiry}
        put(home / ".kemory/credentials-local", json.dumps(fields).encode("utf-16"))
        assert bool(credentials.load(environments.choose("local"))) == is_usable


def test_an_imports_rows_are_bounded(kemory):
    for row, said in (
        ('{"content": "a", "metadata": ' + "[" * 100, "nested more than 100 deep"),
        ('{"content": "' + "x" * 16_000_000, "more than 16,000,000 characters"),
    ):
        assert said in kemory("import", "-", stdin=row, status=2).stderr


def test_the_bridge_never_writes_a_number_that_json_lacks():
    with Bridge() as bridge:
        for number in (b"NaN", b"-Infinity", b"1e999"):
            bridge.send(b'{"id": %s, "method": "ping"}' % number)
            assert bridge.receive()["error"]["code"] == -32700
        assert bridge.request("ping")["result"] == {}
