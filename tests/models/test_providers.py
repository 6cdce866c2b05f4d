"""Each provider's request and stream, as its documentation gives them."""

from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kemory.errors import UsageError
from kemory.toolsets.models.client import Model
from kemory.toolsets.models.providers import LEVELS, PROVIDERS
from tests.models.provider import CUT, DONE, STALL, USAGE, Provider, delta, event, words

EFFORT = {"reasoning_effort": "high"}
OPENING, TEXT, STOP = delta(role="assistant", content=""), words("On Fridays."), delta("stop")
COUNTS, WITH_COUNTS = event(choices=[], usage=USAGE), delta("stop", {"usage": USAGE})
# The address, a model's name, the key's variable, the thinking fields and a stream.
DOCUMENTED = {
    "openai": (
        *("https://api.openai.com/v1", "ft:gpt-5:acme::a1", "OPENAI_API_KEY", EFFORT),
        [OPENING, *TEXT, STOP, COUNTS],
    ),
    "anthropic": (
        *("https://api.anthropic.com/v1", "claude-haiku-4-5", "ANTHROPIC_API_KEY"),
        {"thinking": {"type": "enabled", "budget_tokens": 16384}, "max_tokens": 24384},
        [OPENING, 'data: {"type": "ping"}\n\n', *TEXT, WITH_COUNTS],
    ),
    "gemini": (
        "https://generativelanguage.googleapis.com/v1beta/openai",
        *("gemini-3.5-flash", "GEMINI_API_KEY", EFFORT),
        [TEXT[0], delta("stop", {"usage": USAGE | {"completion_tokens": 2}}, content="Fridays.")],
    ),
    "groq": (
        *("https://api.groq.com/openai/v1", "openai/gpt-oss-20b", "GROQ_API_KEY", EFFORT),
        [OPENING, delta(reasoning="Hm."), *TEXT, delta("stop", {"x_groq": {"usage": USAGE}})],
    ),
    "deepseek": (
        *("https://api.deepseek.com", "deepseek-flash", "DEEPSEEK_API_KEY"),
        {"thinking": {"type": "enabled"}} | EFFORT,
        [": keep-alive\n\n", delta(content=None, reasoning_content="Hm."), *TEXT, WITH_COUNTS],
    ),
    "openrouter": (
        *("https://openrouter.ai/api/v1", "qwen/qwen3-coder:free", "OPENROUTER_API_KEY"),
        {"reasoning": {"effort": "high"}},
        [": OPENROUTER PROCESSING\n\n", *TEXT, STOP, delta(None, {"usage": USAGE}, content="")],
    ),
    "ollama": (
        *("http://localhost:11434/v1", "qwen3:8b", None, EFFORT),
        [delta(content="", reasoning="Hm."), *TEXT, STOP, COUNTS],
    ),
}
KEYS = {row[2]: f"the-{name}-value" for name, row in DOCUMENTED.items() if row[2]}


@pytest.fixture(params=DOCUMENTED)
def moved(request, monkeypatch):
    """One provider, with its host moved to loopback. Every provider's key is set."""
    name = request.param
    for variable, key in KEYS.items():
        monkeypatch.setenv(variable, key)
    monkeypatch.setenv("KEMORY_MODEL", f"{name}:{DOCUMENTED[name][1]}:high")
    assert PROVIDERS[name].url == DOCUMENTED[name][0]
    with Provider() as provider:
        provider.name, provider.path = name, urlsplit(PROVIDERS[name].url).path
        url = provider.origin + provider.path
        monkeypatch.setitem(PROVIDERS, name, PROVIDERS[name]._replace(url=url))
        yield provider


def test_the_request_and_its_stream(run, moved):
    _, model, variable, thinking, events = DOCUMENTED[moved.name]
    moved.send([*events, DONE])
    done = run("ask", "When?")
    assert done.out == "On Fridays.\n"
    assert "120 tokens in, 7 out" in done.err
    (request,) = moved.requests
    assert request.path == f"{moved.path}/chat/completions"
    assert request.headers["Authorization"] == (variable and f"Bearer {KEYS[variable]}")
    assert [message["role"] for message in request.body.pop("messages")] == ["system", "user"]
    streamed = {"stream": True, "stream_options": {"include_usage": True}}
    assert request.body == {"model": model} | streamed | thinking


def test_a_rate_limit_a_cut_and_a_time_out(run, moved, monkeypatch):
    moved.refuse(429, "Slow down", headers={"Retry-After": "20"})
    assert "(Slow down). Try again in 20 seconds" in run("ask", "When?", status=8).err
    moved.send([*TEXT, CUT])
    done = run("ask", "When?", status=9)
    assert (done.out, "incomplete" in done.err) == ("On Fridays.\n", True)
    assert len(moved.requests) == 2
    monkeypatch.setenv("KEMORY_MODEL_TIMEOUT", "0.05")
    moved.send([STALL])
    assert "KEMORY_MODEL_TIMEOUT" in run("ask", "When?", status=4).err


@pytest.mark.parametrize(
    "ending",
    [
        [],
        [DONE],
        [delta("length"), DONE],
        [delta("content_filter"), DONE],
        [delta("insufficient_system_resource"), DONE],
        [delta("error", {"error": {"message": "Upstream died"}})],
        ['data: {"choi\n\n'],
        [delta(content=["a list"])],
    ],
)
def test_an_unfinished_answer_is_an_error(run, provider, ending):
    provider.send([*TEXT, *ending])
    assert run("ask", "When?", "--json", status=9).data["error"]["code"] == "incomplete"


def test_a_page_or_silence_is_no_answer(run, provider):
    provider.send(["<html>Welcome</html>"], headers={"Content-Type": "text/html"})
    assert "Check the URL" in run("ask", "When?", status=9).err
    provider.say("")
    assert "empty answer" in run("ask", "When?", status=9).err


def test_a_key_goes_only_to_its_own_host(run, provider, monkeypatch):
    others = ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
    for variable in others:
        monkeypatch.setenv(variable, "meant-for-openai")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: meant-for-openai")
    provider.say("Yes.")
    run("ask", "Is meant-for-openai right?")
    assert "meant-for" not in f"{provider.requests[0].headers}{provider.sent()}"

    monkeypatch.setenv("KEMORY_MODEL_API_KEY", "plainword")
    provider.refuse(401, "plainword is wrong\x1b[2J")
    said = run("ask", "When?", status=5).err
    assert provider.requests[1].headers["Authorization"] == "Bearer plainword"
    assert "KEMORY_MODEL_API_KEY" in said and "plainword" not in said and "\x1b" not in said

    with Provider() as elsewhere:
        provider.refuse(307, headers={"Location": f"{elsewhere.url}/chat/completions"})
        assert "Redirects" in run("ask", "When?", status=1).err
        assert not elsewhere.requests


@pytest.mark.parametrize(
    "url",
    ["http://llm.invalid/v1", "https://me:hush@llm.invalid", "https://llm.invalid?k=hush", "x"],
)
def test_an_unsafe_address_is_not_saved(run, url):
    assert "hush" not in run("config", "set", "model-base-url", url, status=2).err
    assert run("config", "get", "model-base-url").out == "none\n"


def test_the_saved_address_is_for_the_saved_provider_alone(provider):
    assert Model.chosen("openai:other").url == provider.url
    assert Model.chosen("groq:other").url == PROVIDERS["groq"].url


@pytest.mark.parametrize("spec", ["", "gpt-5", "openai:", "acme:x", "groq:x:hihg", "openai::low"])
def test_a_bad_name_is_refused(run, spec):
    assert "are: " in run("config", "set", "model", spec, status=2).err


def test_newer_claudes_get_no_budget():
    thinking = PROVIDERS["anthropic"].thinking
    for name in ("claude-opus-4-7", "claude-sonnet-5"):
        assert thinking(name, "low")["output_config"] == {"effort": "low"}
    for name in (
        "claude-sonnet-4-20250514",
        "claude-opus-4-1-20250805",
        "claude-3-7-sonnet-latest",
    ):
        assert thinking(name, "low")["thinking"]["budget_tokens"] == 2048


@given(st.lists(st.sampled_from(["a", "8b", "", " ", "\x1b", "High", *LEVELS]), max_size=4))
def test_a_name_is_refused_or_reads_back_the_same(parts):
    try:
        model = Model.parse(":".join(["ollama", *parts]))
    except UsageError:
        return
    assert Model.parse(str(model)) == model
    assert str(model).lower() == ":".join(["ollama", *parts]).strip().lower()
