"""A group of cases is a module here with `run(bench)`, which yields the table's rows."""
