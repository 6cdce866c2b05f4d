import pytest

from kemory import config
from kemory.connect import embeddings, origin
from kemory.vault.search import model
from tests.bridge.client import Bridge
from tests.vault import stand_in

with_onnxruntime = pytest.mark.skipif(not model.is_supported(), reason="onnxruntime has no build")


@pytest.fixture
def served():
    return stand_in.files()


@pytest.fixture
def asked(monkeypatch, served):
    monkeypatch.delenv("KEMORY_EMBEDDING_MODEL")
    config.put("embedding-model", "acme/tiny")
    with stand_in.hub(served) as (url, paths):
        monkeypatch.setenv("HF_ENDPOINT", url)
        yield paths


def recall_check(report):
    return next(check for check in report["checks"] if check["check"] == "recall")


@with_onnxruntime
def test_connect_downloads_and_a_damaged_model_falls_back_to_words(kemory, asked, home):
    with Bridge() as bridge:

        def found(query):
            return [item["content"] for item in bridge.data("recall_memory", query=query)["items"]]

        bridge.data("store_memory", content="the car")
        kemory("connect", "--dry-run")
        assert found("automobile") == [] and asked == []
        assert "Recall by meaning" in kemory("connect").stderr
        assert found("automobile") == ["the car"]

        weights = next(home.rglob("model.onnx"))  # One number changes, so it would still load.
        weights.write_bytes(weights.read_bytes().replace(b"\x80\x3f", b"\x81\x3f", 1))
        assert found("car") == ["the car"] and found("automobile") == []
        fixed = kemory("doctor", "--fix", "--yes")
        assert "damaged" in fixed.stderr and "by meaning" in fixed.stdout
        assert found("automobile") == ["the car"]


@with_onnxruntime
def test_a_model_that_does_not_load_is_not_chosen(kemory, asked, served):
    config.put("embedding-model", "none")
    served["onnx/model.onnx"] = b"not a model"
    assert "does not load" in kemory("embeddings", "acme/tiny", status=1).stderr
    assert config.get("embedding-model") == "none"


@with_onnxruntime
def test_a_failed_download_stops_nothing_and_changes_no_choice(kemory, asked, served):
    served.clear()
    assert "Recall goes by words" in kemory("connect").stderr
    assert "lexical" in recall_check(kemory.json("doctor"))["detail"]
    kemory("embeddings", "acme/other", status=6)
    assert config.get("embedding-model") == "acme/tiny"


def test_a_missing_extra_is_installed_from_where_this_copy_came(monkeypatch, asked):
    here = origin.Origin("uv tool", "https://example.com/k", commit="abc", extras=("code",))
    monkeypatch.setattr(origin, "find", lambda: here)
    monkeypatch.setattr(model, "is_supported", lambda: False)
    assert "'kemory[code,semantic] @ git+https://example.com/k'" in embeddings.state().reason


@pytest.mark.parametrize("installer", ["uv tool", "pip"])
def test_on_a_later_python_no_command_is_given_that_cannot_help(monkeypatch, asked, installer):
    monkeypatch.setattr(origin, "find", lambda: origin.Origin(installer, "https://example.com/k"))
    monkeypatch.setattr(model, "is_supported", lambda: False)
    monkeypatch.setattr("platform.python_version", lambda: "3.99.0")
    reason = embeddings.state().reason
    assert "only on Python 3.14" in reason and "pip install" not in reason
    assert ("tool install --python 3.14" in reason) == (installer == "uv tool")


def test_settings(kemory):
    kemory("config", "set", "prompt-recall", "False")
    assert kemory("config", "get", "prompt-recall").stdout == "off\n"
    assert "on or off" in kemory("config", "set", "prompt-recall", "of", status=2).stderr
    assert "prompt-recall" in kemory("config", "unset", "recall", status=2).stderr
    kemory("config", "unset", "prompt-recall")
    listed = {item["name"]: item["source"] for item in kemory.json("config")["items"]}
    assert listed["prompt-recall"] == "default"
    assert listed["embedding-model"] == "KEMORY_EMBEDDING_MODEL"
