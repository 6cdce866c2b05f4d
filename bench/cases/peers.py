"""Beside mcp-memory-service, another local memory server, on the same 1,000 memories.

The peer is given our model's files, which are quantised: its own download is the same model at full
precision. Its check for near-duplicates is off, as it would refuse some of the made-up notes.
"""

import contextlib
import json
import shutil
import statistics
import subprocess
import time
import zlib

import psutil
from uv import find_uv_bin

from bench.harness import MODEL, ROOT, Row, check
from bench.samples import note, question

NAME, VERSION = "mcp-memory-service", "12.4.0"
VENV = ROOT / ".tools" / NAME
PYTHON = ROOT / ".tools/python-3.14/bin/python"  # It can load SQLite extensions, as the peer must.
SIZE = 1000
MAX_LAUNCHES = 5
UNIT = "× the peer"
SETTINGS = {
    "MCP_MEMORY_STORAGE_BACKEND": "sqlite_vec",
    "MCP_MEMORY_USE_ONNX": "1",
    "MCP_MEMORY_OFFLINE": "1",
    "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
    "MCP_MEMORY_ALLOW_HASH_EMBEDDINGS": "0",  # Or it would run without the model, and look fast.
    "MCP_SEMANTIC_DEDUP_ENABLED": "false",
    "HF_HUB_OFFLINE": "1",
}
BY_MEANING = ("The physician arrives at noon", "when does my doctor come")


def install_peer(home):
    uv = [find_uv_bin(), "--quiet"]
    if not VENV.exists():
        check(PYTHON.exists(), f"{PYTHON} is missing: run .ci/install-tools")
        subprocess.run([*uv, "venv", "--python", PYTHON, VENV], check=True)
    if not any(VENV.glob(f"lib/*/site-packages/mcp_memory_service-{VERSION}.dist-info")):
        wanted = ["--compile-bytecode", f"{NAME}[sqlite]=={VERSION}", "tokenizers<1"]
        subprocess.run([*uv, "pip", "install", "--python", VENV, *wanted], check=True)
    model = home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
    model.mkdir(parents=True)
    shutil.copy(MODEL / "tokenizer.json", model)
    shutil.copy(MODEL / "onnx/model_quantized.onnx", model / "model.onnx")


class Server:
    def __init__(self, bench, command, store_tool, recall_tool):
        self.bench, self.command = bench, command
        self.store_tool, self.recall_tool = store_tool, recall_tool
        self.hits = []

    @contextlib.contextmanager
    def launched(self):
        start = time.perf_counter()
        with self.bench.bridge(*self.command) as self.bridge:
            tools = self.bridge.request("tools/list")["tools"]
            self.listed_in = time.perf_counter() - start
            check(self.recall_tool in [tool["name"] for tool in tools], tools)
            yield

    def timed(self, tool, **arguments):
        start = time.perf_counter()
        self.reply = json.dumps(self.bridge.call(tool, **arguments))
        return time.perf_counter() - start

    def store(self, content):
        seconds = self.timed(self.store_tool, content=content)
        check("stored" in self.reply.lower(), self.reply)
        return seconds

    def recall(self, number):
        about = number * 7919 % SIZE
        seconds = self.timed(self.recall_tool, query=question(about), limit=10)
        self.hits.append(note(about)[:60] in self.reply)
        return seconds

    def recall_by_meaning(self):
        """It shares no word with the memory, so it passes only if the model is in use."""
        seconds = self.timed(self.recall_tool, query=BY_MEANING[1], limit=10)
        check(BY_MEANING[0] in self.reply, self.reply)
        return seconds

    def from_cold(self):
        with self.launched():
            recalled_in = self.recall_by_meaning()
        return self.listed_in, recalled_in, self.listed_in + recalled_in

    def megabytes(self):
        process = psutil.Process(self.bridge.process.pid)
        return sum(each.memory_info().rss for each in [process, *process.children(True)]) / 1e6


def fill_peer(bench, peer, memories):
    """It stores them one at a time, which is slow, so its database is kept for later runs."""
    kept, folder = (
        VENV / f"filled-{zlib.crc32(repr((VERSION, memories)).encode())}",
        bench.home / "peer",
    )
    bench.env["MCP_MEMORY_SQLITE_PATH"] = str(folder / "memories.db")
    if kept.exists():
        shutil.copytree(kept, folder)
        return
    folder.mkdir()
    with peer.launched():
        for content in memories:
            peer.store(content)
    shutil.copytree(folder, kept)


def run(bench):
    memories = [BY_MEANING[0], *map(note, range(SIZE))]
    bench.load({"content": content} for content in memories)
    bench.use_model(True)
    install_peer(bench.home)
    bench.env |= SETTINGS
    ours = Server(bench, [], "kemory_store_memory", "kemory_recall_memory")
    quietly = ["sh", "-c", 'exec "$0" server 2>>"$HOME/peer.log"', VENV / "bin/memory"]
    peer = Server(bench, quietly, "memory_store", "memory_search")
    fill_peer(bench, peer, memories)

    rounds = [(ours.from_cold(), peer.from_cold()) for _ in range(min(bench.runs, MAX_LAUNCHES))]
    names = ("launch to `tools/list`", "first recall with the model", "launch to first recall")
    for index, name in enumerate(names):
        yield row(
            bench, name, *([one[index] for one in side] for side in zip(*rounds, strict=True))
        )

    with ours.launched(), peer.launched():
        yield row(bench, "warm recall", *bench.in_turns(ours.recall, peer.recall))
        found = [f"{sum(one.hits)} of {len(one.hits)}" for one in (ours, peer)]
        yield Row("Peer: recalls that found their made-up note", "{}, the peer {}".format(*found))
        check(statistics.mean(ours.hits) > 0.7, f"recall found only {found[0]}")
        stores = [lambda n, one=one: one.store(note(SIZE + n)) for one in (ours, peer)]
        yield row(bench, "store", *bench.in_turns(*stores))
        resident = f"{ours.megabytes():.0f} MB, the peer {peer.megabytes():.0f} MB"
        yield Row("Peer: resident with the model", resident)


def row(bench, name, ours, peers):
    case = f"Peer: {name} (it takes {statistics.median(peers) * 1000:.1f} ms)"
    return bench.row(case, ours, peers, UNIT)
