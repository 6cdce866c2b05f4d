"""The `scale` group at 1,000,000 memories, which takes some minutes."""

from bench.cases import scale


def run(bench):
    return scale.run(bench, [1_000_000])
