"""What every tool call waits for, with 200 verified rules."""

from bench.harness import check

RULES = 200
STARTS = 4
SHAPES = [
    (r"git\s+push.*--force-{0}\b(?!-with-lease)", "git push origin --force-{0}"),
    (r"\bnpm (i|install) left-{0}\b", "npm install left-{0}"),
    (r"(?i)drop\s+table\s+t{0}\b", "DROP TABLE t{0}"),
    (r"(^|/)secrets-{0}\.env$", "config/secrets-{0}.env"),
]
# 200 runs of `kemory rules verify`, in one process.
VERIFY = """import sys
from kemory.cli.app import run
sys.exit(any(run(["rules", "verify", id, "--yes"], {}) for id in sys.argv[1:]))"""


def run(bench):
    tables = []
    for number in range(RULES):
        deny, example = (text.format(number) for text in SHAPES[number % len(SHAPES)])
        examples = f"must_fail = ['{example}']\nmust_pass = ['ls']"
        tables.append(f"[[rules]]\ntext = 'Rule {number}.'\ndeny = '{deny}'\n{examples}\n")
    (bench.project / ".kemory-rules.toml").write_text("".join(tables))
    ids = [rule["id"] for rule in bench.json("rules", "list")["items"]]
    bench.run(bench.programs / "python", "-c", VERIFY, *ids)

    def case(expect, tool="Bash", **arguments):
        def call(_number):
            seconds = bench.hook("guard", expect, tool_name=tool, tool_input=arguments)
            check(bool(bench.stdout) == bool(expect), bench.stdout)
            return seconds

        return call

    harmless = case("", command="npm install && git push origin main")
    yield bench.in_starts("Guard, 200 rules: a harmless command", harmless, STARTS)
    denied = case("Rule 196.", command="git push origin --force-196")
    yield bench.in_starts("Guard, 200 rules: a denied command", denied, STARTS)
    edit = case("Rule 199.", "Write", file_path="config/secrets-199.env")
    yield bench.in_starts("Guard, 200 rules: a denied edit", edit, STARTS)
    long = case("Rule 196.", command="git push " * 111_111 + "--force-196")
    yield bench.in_starts("Guard, 200 rules: a 1 MB command", long)
