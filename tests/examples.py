"""The `kemory …` lines in the manual's fenced shell examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def lines(page):
    """Each example that calls kemory, on one line and without its comment."""
    blocks = re.findall(r"^ *```sh\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)
    joined = "".join(blocks).replace("\\\n", " ")
    bare = (re.sub(r"\s+# .*", "", line).strip() for line in joined.splitlines())
    return [line for line in bare if "kemory" in shlex.split(line)]


def arguments(line):
    words = shlex.split(re.sub(r"\$\(.*?\)", "VALUE", line))
    words = words[words.index("kemory") + 1 :]
    ends = [at for at, word in enumerate(words) if word in ("|", ">", "&&", "||")]
    return words[: min(ends, default=None)]
