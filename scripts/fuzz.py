"""`make fuzz`: feed the parsers that we wrote, and the redactor, to atheris.

    python -m scripts.fuzz TARGET [libFuzzer's options, or a saved input to run again]

A failing input is saved in the system's temporary folder, and its path is printed.
"""

import io
import json
import os
import re
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import atheris  # type: ignore[import-not-found]

with atheris.instrument_imports(include=["kemory"]):
    from kemory import redaction
    from kemory.auth import environments
    from kemory.bridge.local import LocalBackend
    from kemory.bridge.session import Session
    from kemory.editing.base import ABSENT, BadFile, lookup, same
    from kemory.editing.jsonc import JsoncDocument
    from kemory.errors import KemoryError
    from kemory.hook import dialects, event, guard_dialects, prompts
    from kemory.hook.transcript import Transcript
    from kemory.redaction import families  # noqa: F401

PACKAGE = Path(__file__).resolve().parents[1] / "kemory"
JSONC = [*'{}[],:"\\ \n\t1', '"a"', '"b":', '"a":', "\r\n", "// c\n", "/* , */", "//", "null"]
TOKEN = "ghp_" + "a1B2c3" * 6
SECRETS = [*" =:\n\"'`/@,;", "hunter2Xy9", "Zk8qP3vL7mW2xR5tY9bN4cD6fG1hJ0sA", redaction.MARK]


@cache
def words_of(*patterns: str) -> list[str]:
    """The short literals in some of our modules, which random bytes would seldom spell."""
    files = [file for pattern in patterns for file in PACKAGE.glob(pattern)]
    source = "".join(file.read_text("utf-8") for file in files)
    return sorted(set(re.findall(r'"([^"\s]{1,40})"', source)))


def some_text(data: Any, words: list[str], most: int = 60) -> str:
    pieces = range(data.ConsumeIntInRange(1, most))
    return "".join(
        data.PickValueInList(words) if data.ConsumeIntInRange(0, 7) else data.ConsumeUnicode(3)
        for _ in pieces
        if data.remaining_bytes()
    )


def some_object(data: Any, words: list[str], depth: int = 0) -> dict[str, Any]:
    size = data.ConsumeIntInRange(0, 5) if depth < 4 else 0
    return {data.PickValueInList(words): some_json(data, words, depth + 1) for _ in range(size)}


def some_json(data: Any, words: list[str], depth: int) -> Any:
    match data.ConsumeIntInRange(0, 5):
        case 0:
            return data.PickValueInList(words)
        case 1:
            return some_text(data, words, 4)
        case 2:
            return data.PickValueInList([None, True, False, 0, -1, 5, 1.5, 2**70, float("nan")])
        case 3:
            return list(some_object(data, words, depth).values())
    return some_object(data, words, depth)


def jsonc(data: Any) -> None:
    """Plain JSON reads as `json` reads it. An edit parses back, and keeps plain JSON plain."""
    path = tuple(data.PickValueInList(["a", "b", 0]) for _ in range(data.ConsumeIntInRange(0, 2)))
    path, value = ("a", *path), some_object(data, ["a", "b", "//"], 2)
    # A lone surrogate is no text, and an edit rightly refuses to write one.
    value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    source = "{" + some_text(data, JSONC, 30) + "}"
    if data.ConsumeBool():
        source = json.dumps(some_object(data, ["a", "b"]), indent=data.PickValueInList([None, 2]))
        at = data.ConsumeIntInRange(0, len(source))
        source = source[:at] + some_text(data, JSONC, 3) + source[at:]
    raw, plain = source.encode(errors="replace"), None
    with suppress(ValueError):
        plain = json.loads(raw.decode(), parse_constant=int)
    try:
        document = JsoncDocument(Path("a.json"), raw)
    except BadFile:
        assert not isinstance(plain, dict)
        return
    assert document.to_bytes() == raw
    assert plain is None or same(document.data, plain)
    for wanted in (value, ABSENT):
        try:
            document.remove(path) if wanted is ABSENT else document.set(path, wanted)
        except BadFile as error:
            assert "NaN" in json.dumps(value) or "cannot be edited" not in str(error), raw
            return
        again = JsoncDocument(Path("a.json"), document.to_bytes())
        assert same(again.data, document.data)
        assert path[-1] == 0 or same(lookup(again.data, path), wanted)
        assert plain is None or same(json.loads(document.to_bytes()), again.data)


def transcript(data: Any) -> None:
    """Rows are the same whether they are read at once or in steps."""
    words, step = words_of("hook/prompts.py"), data.ConsumeIntInRange(1, 200)
    rows = [
        {"type": data.PickValueInList(words), "user": 0} | some_object(data, words)
        for _ in range(data.ConsumeIntInRange(1, 4))
    ]
    with tempfile.TemporaryFile() as file:
        file.write("".join(json.dumps(row) + "\n" for row in rows).encode() + data.ConsumeBytes(40))
        file.flush()
        reader = Transcript(file)
        reader.is_subagents()
        assert all(prompt.text.strip() for prompt in reader.read(0)[0])
        whole, end = list(reader.rows(0)), reader.reached
        stepped, reader.reached = [], 0
        while reader.reached < end:
            stepped += list(reader.rows(reader.reached, reader.reached + step))
        assert same(stepped, whole)


def hook(data: Any) -> None:
    """Any JSON object is understood, as every client's."""
    words = words_of("hook/event.py", "hook/prompts.py", "hook/guard_dialects.py")
    agent = data.PickValueInList(list(dialects.DIALECTS))
    raw = json.dumps(some_object(data, words)).encode() + data.ConsumeBytes(2)
    try:
        payload = event._parse(bytearray(raw))
    except ValueError, KemoryError:
        return
    told = event.Event(environments.choose("embedded"), agent, payload, {}, "guard")
    (told.prompt + told.session_id + told.folder).encode()
    prompts.in_payload(payload)
    guard_dialects.read_call(told)
    dialects.give_context("notes", told).encode()


@cache
def backend() -> LocalBackend:
    return LocalBackend(environments.choose("embedded"), ["memory"])


def rpc(data: Any) -> None:
    """A request gets one reply, in strict JSON, and never an internal error."""
    words = words_of("bridge/protocol.py", "bridge/session.py", "bridge/local.py")
    session = Session(backend(), out := io.BytesIO())
    request = {"id": some_json(data, words, 3), "method": data.PickValueInList(words)}
    request["params"] = some_object(data, words)
    if data.ConsumeBool():
        listing = Session(backend(), listed := io.BytesIO())
        listing.receive(b'{"id": 1, "method": "tools/list"}')
        tool = data.PickValueInList(json.loads(listed.getvalue())["result"]["tools"])
        arguments = some_object(data, ["", *tool["inputSchema"]["properties"]], 1)
        request |= {"method": "tools/call"}
        request["params"] = {"name": tool["name"], "arguments": arguments}
    session.receive(json.dumps(request).encode())
    session.finish()
    assert out.getvalue().count(b'{"jsonrpc":"2.0","id":') == 1
    session.receive(data.ConsumeBytes(40))
    session.finish()
    for line in out.getvalue().splitlines():
        reply = json.loads(line, parse_constant=int)
        assert reply.get("error", {}).get("code") != -32603, (request, reply)


def redactor(data: Any) -> None:
    """Redacting twice changes nothing, lines can be kept, and no neighbour hides a token."""
    words = words_of("redaction/*.py")
    source = some_text(data, words + SECRETS * (len(words) // len(SECRETS)), 20)
    wary = len(source) % 2 == 0
    once = redaction.redact(source, wary=wary)
    assert redaction.redact(once, wary=wary) == once, source
    edges = [0, *(at for span in redaction.find_secrets(source) for at in span[:2]), len(source)]
    assert edges == sorted(edges), source
    assert redaction.redact(source, keep_lines=True).count("\n") == source.count("\n"), source
    assert TOKEN not in redaction.redact(f"{source} {TOKEN} {source}"), source
    redaction.strip_private(source)
    redaction.redact_data(some_object(data, words))


def main() -> None:
    target = {one.__name__: one for one in (jsonc, transcript, hook, rpc, redactor)}[sys.argv[1]]
    saved = os.path.join(tempfile.gettempdir(), f"kemory-fuzz-{target.__name__}-")
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(HOME=home, KEMORY_EMBEDDING_MODEL="none")
        os.chdir(home)
        options = [f"-artifact_prefix={saved}", "-timeout=10", "-len_control=0", "-max_len=400"]
        atheris.Setup(
            [sys.argv[0], *options, *sys.argv[2:]],
            lambda raw: target(atheris.FuzzedDataProvider(raw)),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
