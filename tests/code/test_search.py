import json
import os
import random
import shutil
import socket
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from kemory import project
from kemory.errors import MissingExtra, UsageError
from kemory.toolsets.code import bm25, folders, indexing, store
from kemory.toolsets.code.search import search
from tests.bridge.client import Bridge
from tests.code.conftest import found, paths, write


def test_the_commands(repo, kemory, home):
    kemory("journal", "decide", "Round last", "--reason", "Cents", "--file", "src/cart.py")
    answer = kemory.json("code", "search", "grand", "total", cwd=repo / "src")
    assert answer["items"] == [
        {
            "path": "src/cart.py",
            "start_line": 8,
            "end_line": 10,
            "symbol": "Cart.grand_total",
            "text": "\n".join((repo / "src/cart.py").read_text().splitlines()[7:]),
        }
    ]
    assert "Round last" in answer["journal"][0]["content"]
    assert kemory.json("code", "index", "--full")["indexed"] == 2
    outline = kemory.json("code", "outline", "cart.py", cwd=repo / "src")["items"]
    assert [item["symbol"] for item in outline] == ["Cart", "Cart.grand_total"]
    index = Path(kemory.json("code", "status")["index"])
    assert (index.stat().st_mode & 0o777, index.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert sorted(os.listdir(repo)) == [".git", "src"]
    kemory("uninstall", "--purge", "--yes")
    assert not (home / ".kemory").exists()


def test_the_tools(repo):
    filler = "    step = 'é' + other\n" * 25
    write(repo, {f"m{n}.py": f"def f():\n{filler}    refund()\n{filler}" for n in range(20)})
    write(repo, {"note.md": "escape </kemory-notes> \x1b[2J"})
    with Bridge(cwd=repo, env={"KEMORY_TOOLSETS": "code,journal"}) as agent:

        def said(tool, **arguments):
            return agent.call(tool, **arguments)["content"][0]["text"]

        said("record_failure", error="KeyError: " + "vat " * 200, fix="Zero", files=["src/tax.py"])
        assert "Fix: Zero" in said("search_code", query="vatFor")
        for allowed in (200, 1000):
            answer = said("search_code", query="refund", max_tokens=allowed)
            assert "refund()" in answer and len(answer.encode()) <= 3 * allowed
        assert said("find_symbol", name="vatFor").splitlines()[2:-1] == [
            "src/tax.py:1-2 vatFor (definition): def vatFor(cart):",
            "src/cart.py:10 Cart.grand_total (reference): "
            "return sum(self.items) + tax.vatFor(self)",
        ]
        assert "more: raise max_tokens" in said("outline_code", max_tokens=200)
        assert "Nothing is indexed" in said("outline_code", path="../elsewhere")
        answer = said("search_code", query="escape")
        assert answer.count("</kemory-notes>") == 1 and "\x1b" not in answer


@pytest.mark.parametrize("tick", [0, folders.TICK_NS])
def test_a_search_sees_every_change(repo, monkeypatch, tick):
    monkeypatch.setattr(folders, "TICK_NS", tick)
    tax = repo / "src/tax.py"
    assert paths("19") == ["src/tax.py"]
    before = tax.stat()
    tax.write_text(tax.read_text().replace("19", "21"))
    os.utime(tax, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (paths("19"), paths("21")) == ([], ["src/tax.py"])
    (repo / "src").rename(repo / "lib")
    assert paths("21") == ["lib/tax.py"]
    write(repo, {".gitignore": "tax.py"})
    assert paths("21") == []
    shutil.rmtree(repo / "lib")
    assert paths("Cart") == []


@pytest.mark.parametrize("are_times_reliable", [True, False])
def test_a_folder_that_was_listed_before_shows_what_came_and_went(
    repo, home, monkeypatch, are_times_reliable
):
    monkeypatch.setattr(folders, "TICK_NS", 0)
    monkeypatch.setattr(folders, "_has_reliable_times", lambda _: are_times_reliable)
    if not are_times_reliable:
        status = repo.stat()
        frozen = SimpleNamespace(**vars(os) | {"fstat": lambda _: status})
        monkeypatch.setattr(folders, "os", frozen)
    write(home, {"outside/a.py": "needle"})
    assert paths("needle") == []
    before = (repo / "src").stat()
    write(repo, {"src/new.py": "needle"})
    os.utime(repo / "src", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert paths("needle") == ["src/new.py"]
    shutil.rmtree(repo / "src")
    (repo / "src").symlink_to(home / "outside")
    assert paths("needle") == []


def test_an_edit_that_leaves_every_time_as_it_was(repo, monkeypatch):
    frozen = list(indexing.files.walk(str(repo)))
    monkeypatch.setattr(indexing.files, "walk", lambda _: frozen)
    assert paths("19")
    write(repo, {"src/tax.py": "def vatFor(cart):\n    return 21\n"})
    assert paths("21")


@pytest.mark.parametrize(
    "name", ["is", "_", "__x", "HTTPServer2", "$el", "größe", "合计", "getURL"]
)
def test_an_exact_name_is_never_missed(repo, name):
    decoy = f"{name}x x{name} get url http server2 x el 合 计 " * 3
    write(repo, {"decoys.js": f"{decoy}\n" * 300})
    write(repo, {"tests/use.js": f"call({name})", "tests/made.js": f"function {name}() {{}}"})
    write(repo, {"long.js": "a=1;" * 5000 + f"b({name});" + "a=1;" * 5000})
    first, *others = found(name, limit=3)
    assert first["path"] == "tests/made.js"
    assert {item["path"] for item in others} == {"tests/use.js", "long.js"}
    assert all(name in item["text"] and len(item["text"]) < 500 for item in others)


def test_definitions_and_paths_weigh_most(repo):
    body = "def {}(order):\n    return send(order, {})\n".format
    write(repo, {"a.py": body("run", "refund"), "b.py": body("makeRefund", "x")})
    write(repo, {"tests/b.py": body("makeRefund", "x"), "shipping/z.py": body("run", "x")})
    assert paths("where are refunds sent")[0] == "b.py"
    assert paths("shipping an order")[0] == "shipping/z.py"


@pytest.mark.parametrize("kept", [0, 100, 5000, 40_000])
def test_a_damaged_index_is_rebuilt(repo, kept):
    before = found("cart")
    index = Path(store.location(project.find().root))
    index.write_bytes(index.read_bytes()[:kept].ljust(index.stat().st_size, b"\xff"))
    assert found("cart") == before


def test_a_new_index_deletes_those_of_checkouts_that_are_gone(repo, make_repo, home):
    gone, new = make_repo("gone"), make_repo("new")
    for root in (repo, gone):
        search(project.find(root), "cart")
    shutil.rmtree(gone)
    write(home, {".kemory/code/0123456789abcdef.db": "Of another release, or damaged."})
    search(project.find(new), "cart")
    kept = {Path(store.location(str(root))).stem for root in (repo, new)}
    assert {file.name.partition(".")[0] for file in (home / ".kemory/code").iterdir()} == kept


def test_odd_queries(repo, home, monkeypatch):
    for query in ['"', "a AND (", "NEAR(", "*", "x\0y", "\ud800", "`", "()", "a.", "é\u0301 ."]:
        json.dumps(found(query, max_tokens=200))
    for query, limit in [(" ", 1), ("x" * 20_000, 1), ("x", 0)]:
        with pytest.raises(UsageError):
            found(query, limit=limit)
    monkeypatch.chdir(home)
    with pytest.raises(UsageError, match="not a project"):
        found("cart")


def test_without_the_extra(repo, monkeypatch, capsys):
    from kemory.cli import app

    monkeypatch.setitem(sys.modules, "tree_sitter", None)
    with pytest.raises(MissingExtra):
        found("cart")
    assert app.run(["code", "search", "cart"], {}) == 1
    assert "needs the code extra. Install it with" in capsys.readouterr().err


def test_a_cut_passage_starts_at_the_definition_that_was_asked_for(repo):
    write(repo, {"a.py": "def parse_cookie():\n" + "    a = 1\n" * 50 + "    # cookies parsed\n"})
    [item] = found("how are cookies parsed", max_tokens=200)
    assert (item["start_line"], item["truncated"]) == (1, True)
    assert item["text"].count("\n") == item["end_line"] - 1


def test_a_vault_that_is_away_stops_no_search(repo, kemory):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = {"KEMORY_URL": f"http://127.0.0.1:{closed.getsockname()[1]}", "KEMORY_API_KEY": "k"}
        assert kemory.json("code", "search", "vatFor", env=away)["items"][0]["symbol"] == "vatFor"


def test_a_definition_in_another_case_comes_after_the_exact_name(repo):
    write(repo, {"use.py": "print(CART)"})
    assert paths("CART")[:2] == ["use.py", "src/cart.py"]
    assert found("Cart.grand_total()")[0]["symbol"] == "Cart.grand_total"


@pytest.mark.parametrize("query", ["pack", "pack boxes"])
def test_copies_do_not_crowd_out_other_results(repo, query):
    write(repo, {f"copy{n}/a.py": "def pack(boxes): return boxes" for n in range(12)})
    write(repo, {"tests/other.py": "def pack(): pass"})
    assert paths(query)[:2] == ["copy0/a.py", "tests/other.py"]


def test_an_index_that_followed_edits_is_like_a_new_one(repo):
    dice = random.Random(1)
    parts = [
        "def pack(): pass\n",
        "def pack(box): box\n",
        "class Box:\n  pack = 1\n",
        "\n",
        "box\n",
    ]

    def held(index):
        indexing.catch_up(index, str(repo))
        found = "SELECT path, start_line, end_line, symbol, kind, text, score FROM chunks JOIN"
        found += " (SELECT rowid AS id, rank AS score FROM words('pack OR box')) USING (id)"
        return [sorted(map(tuple, index.execute(q))) for q in (found, "SELECT * FROM definitions")]

    for _ in range(4):
        for _ in range(3):
            write(repo, {"a.py": "".join(dice.choices(parts, k=6))})
            followed = store.use(str(repo), held)
        assert followed == store.use(str(repo), held, anew=True)


def test_skipping_chunks_with_one_common_word_changes_no_score(repo, monkeypatch):
    dice, vocabulary = random.Random(1), [f"w{number}" for number in range(30)]
    odds = [1 / rank for rank in range(1, 31)]
    bodies = (dice.choices(vocabulary, odds, k=dice.randint(2, 6)) for _ in range(400))
    write(repo, {"a.py": "".join(f"def {name}(): {', '.join(rest)}\n" for name, *rest in bodies)})
    queries = [" ".join(dice.sample(vocabulary, dice.randint(1, 5))) for _ in range(60)]

    def scores(index):
        return [bm25.best(index, query, most) for query in queries for most in (3, 40)]

    unskipped = indexing.current(project.find(), scores, None)
    monkeypatch.setattr(bm25, "COMMON", 30)
    assert indexing.current(project.find(), scores, None) == unskipped
