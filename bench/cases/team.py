"""What the team toolset adds to a prompt, and whether a claim slows as the board grows."""

from bench.harness import check

STARTS = 4
FLAT = 2


def run(bench):
    bench.kemory("toolsets", "enable", "team")
    with bench.bridge() as bridge:

        def call(tool, **arguments):
            return bridge.call(f"kemory_{tool}", **arguments)["structuredContent"]

        def prompt(expect=""):
            return bench.hook("prompt", expect, session_id="s", prompt="Go on with it")

        def with_a_message(number):
            call("send_message", text=f"Step {number} is yours.", to="claude-code", me=f"a{number}")
            return prompt(f"Step {number} is yours.")

        def claim(board):
            seconds = bridge.timed("kemory_work_on_task", action="claim", board=board, me="worker")
            task = bridge.reply["structuredContent"]["task"]
            check(task and task["board"] == board, task)
            return seconds

        for board, batches in (("large", 50), ("small", bench.runs // 100 + 1)):
            for batch in range(batches):
                call("post_tasks", tasks=[{"title": "Job"}] * 100, board=board, me=f"a{batch}")

        yield bench.in_starts("Prompt, team on, no message", lambda _: prompt(), STARTS)
        yield bench.in_starts("Prompt that delivers a message", with_a_message, STARTS)
        yield bench.compare(
            "A claim among 5,000 tasks",
            lambda _: claim("large"),
            lambda _: claim("small"),
            "× a small board",
            FLAT,
        )
