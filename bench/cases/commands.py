"""Every command that needs no network, on an empty vault and on large ones.

There are many, so a round runs them all in order, and there are few rounds whatever `--runs` says.
"""

import re
import shlex
import statistics
from collections import defaultdict

from bench.cases.scale import give_vectors
from bench.harness import Row, check
from bench.samples import note, question

SIZES = (0, 10_000, 100_000)
ROUNDS = 3
VERSION_STARTS, EVERYDAY_STARTS, SEMANTIC_STARTS = 4, 20, 60

# A command, then what its stdout must hold. {id} is the first id in the last JSON reply.
EVERYDAY = """
--version | kemory, version
--help | remember
remember --help | --pin
 | Vault
remember 'Heron{n}x nests by the weir' --json | Heron{n}x
recall 'where does Heron{n}x nest?' | Heron{n}x nests
ls | Heron{n}x
context | Heron{n}x
show {id} --history | Heron{n}x
edit {id} 'Heron{n}x has left the weir'
forget {id} --yes
restore {id}
namespaces | project
namespaces summary project:project | has left
stats | Recalls
journal decide 'Use queue {n}' --reason 'It keeps order' --json | queue {n}
journal outcome {id} right
journal show {id} | queue {n}
journal confirm {id}
journal goal 'Ship part {n}'
journal lesson 'Warm cache {n} first'
journal component cart{n} 'Adds up' --file cart.py
journal failure 'KeyError: part_{n}x' --json | KeyError
journal resolve {id} --fix 'Add the key'
journal handoff 'Run test {n}'
journal list | queue {n}
journal at-risk cart.py | cart{n}
journal review
rules add 'No wipe{n}' --deny wipe{n} --must-fail wipe{n} --must-pass ls --output json | wipe{n}
rules verify {id} --yes
rules list | wipe{n}
rules test ls
rules retire {id} --yes
team post 'Fix test {n}' --json | Fix test {n}
team show {id} | Fix test {n}
team claim {id}
board | Fix test {n}
team finish {id} Done
team send 'Hello {n}' --to all
team log | Hello {n}
team agents
inbox
"""
# These do not grow with the vault, so they are timed on the largest alone.
SETTINGS = """
hosts | cursor
config | prompt-recall
config set prompt-recall on
config get prompt-recall | on
config unset prompt-recall
toolsets | journal
toolsets enable journal
toolsets disable journal
embeddings | Recall goes
envs | embedded
whoami | embedded
completion bash | _KEMORY_COMPLETE
code index
code search total | cart.py
code symbol total | cart.py
code outline cart.py | total
code status | Index
"""
# These read the whole vault or start other programs. Each is run once, and has no target.
LONG = """
stats memories | Never recalled
export --out ../vault.json
audit --only vault
connect --host cursor
doctor
disconnect --host cursor
uninstall --dry-run
"""


def run(bench):
    (bench.project / "cart.py").write_text("def total(prices):\n    return sum(prices)\n")
    for size in SIZES:
        bench.env["KEMORY_HOME"] = str(bench.home / str(size))
        for row in at_size(bench, size):
            row.case = f"{size:,}: {row.case}"
            yield row


def at_size(bench, size):
    bench.use_model(False)
    if size:
        yield Row("`import`", f"{bench.load({'content': note(n)} for n in range(size)):.1f} s")
    times, starts = timed(bench, EVERYDAY + SETTINGS * (size == SIZES[-1]), ROUNDS)
    for name, seconds in times.items():
        target = VERSION_STARTS if name == "`--version`" else EVERYDAY_STARTS
        yield bench.row(name, seconds, starts, "starts", target)
    for name, [seconds] in timed(bench, LONG, 1)[0].items():
        yield Row(
            name, f"{seconds * 1000:.1f} ms, {seconds / statistics.median(starts):.2f} starts"
        )
    yield first_semantic_recall(bench, size)


def timed(bench, script, rounds):
    """Each command's times by its name, and the bare starts that were timed between them."""
    times, starts, last_id = defaultdict(list), [], ""
    for number in range(rounds):
        for index, line in enumerate(filter(None, script.splitlines())):
            command, _, expect = line.format(n=number, id=last_id).partition(" | ")
            times[name_of(line)].append(bench.kemory(*shlex.split(command), expect=expect))
            if command.endswith(("--json", "--output json")):
                last_id = re.search(r'id": "([0-9a-f-]{8,})"', bench.stdout)[1]
            if index % 4 == 0:
                starts.append(bench.bare_start())
    return times, starts


def name_of(line):
    """The command without its made-up arguments."""
    words = re.split(r" (?:['|]|\S*[{:.])", line)[0]
    return f"`{words or 'kemory'}`"


def first_semantic_recall(bench, size):
    """A new process, which has to load the model."""
    bench.kemory("remember", "The physician arrives at noon")
    give_vectors(bench, really_embedded=10)
    times, starts = [], []
    for number in range(ROUNDS):
        times.append(bench.kemory("recall", question(number)))
        starts += [bench.bare_start() for _ in range(3)]
    bench.kemory("recall", "when does my doctor come", "--mode", "dense")
    check("physician" in bench.stdout, f"recall by meaning among {size:,}")
    return bench.row("first `recall` with the model", times, starts, "starts", SEMANTIC_STARTS)
