"""500 captures against a failing vault, while hooks and delivery children are killed."""

import json
import random
import re
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.conftest import KEMORY
from tests.remote.background import kill_children, settle, unsent
from tests.remote.conftest import sign_in
from tests.remote.mock_server import Fault
from tests.remote.mock_vault import MockVault

SESSIONS, TURNS = 4, 125
FAULTS = [
    Fault(drop="before"),
    Fault(drop="after"),
    Fault(status=503),
    Fault(status=503, applied=True),
    Fault(stall=0.5),
]


def test_every_prompt_arrives_once(kemory, chat, home):
    rng, over, kills = random.Random(1), threading.Event(), Counter()

    def converse(number):
        session = chat()
        session.start()
        payload = json.dumps(session.payload(hook_event_name="Stop"), default=str).encode()
        for turn in range(TURNS):
            session.say(f"prompt {number}.{turn}.")
            with subprocess.Popen([KEMORY, "hook", "capture"], stdin=subprocess.PIPE) as hook:
                try:
                    hook.communicate(payload, rng.uniform(0, 0.15) if rng.random() < 0.3 else 60)
                except subprocess.TimeoutExpired:
                    hook.kill()
                    kills["hooks"] += 1
        session.stop("SessionEnd")

    def kill_now_and_then():
        while not over.wait(rng.uniform(0.5, 3)):
            kill_children(home)
            kills["rounds"] += 1

    with MockVault() as vault, ThreadPoolExecutor(SESSIONS + 1) as pool:
        sign_in(home, vault)
        vault.chaos = lambda request: rng.choice(FAULTS) if rng.random() < 0.3 else None
        pool.submit(kill_now_and_then)
        try:
            list(pool.map(converse, range(SESSIONS)))
        finally:
            over.set()
        during = len(vault.memories)
        vault.chaos = lambda request: None
        settle(home)
        kemory("ls")
        settle(home)

        stored = Counter(re.findall(r"prompt \d+\.\d+\.", "".join(vault.contents())))
        print(f"{kills}; {during} of {len(vault.memories)} memories arrived amid the faults")
        assert during and kills["hooks"] and kills["rounds"]
        assert (len(stored), set(stored.values())) == (SESSIONS * TURNS, {1})
        assert unsent(home) == 0
