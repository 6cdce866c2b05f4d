"""What a person waits for, with the embedded vault and 200 memories."""

from bench.samples import sentence


def run(bench):
    bench.fill(sentence(number) for number in range(200))

    def command(*arguments, expect):
        return lambda _number: bench.kemory(*arguments, expect=expect)

    def remember(number):
        seconds = bench.kemory("remember", f"Heron{number}x nests by the weir")
        bench.kemory("recall", f"Heron{number}x", expect=f"Heron{number}x nests")
        return seconds

    yield bench.in_starts("`--version`", command("--version", expect="kemory, version"))
    yield bench.in_starts("`--help`", command("--help", expect="remember"))
    yield bench.in_starts("`recall`", command("recall", "note 137", expect="Note 137:"))
    yield bench.in_starts("`ls`", command("ls", expect="Note 199:"))
    yield bench.in_starts("`remember`", remember)
