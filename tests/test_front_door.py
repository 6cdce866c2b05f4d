"""`kemory` alone, its help, and the table that commands are loaded from."""

import importlib
import subprocess
import sys

import typer

from kemory.cli import app, output


def test_alone_it_names_each_next_step_and_creates_nothing(kemory, home):
    assert "Next: kemory connect" in kemory().stderr
    assert list(home.iterdir()) == []
    kemory("mcp", "install", "--host", "cursor")
    assert kemory.json()["next_step"].startswith("kemory remember")
    kemory("remember", "We deploy on Fridays.")
    done = kemory()
    assert "1 memory" in done.stdout and "Cursor" in done.stdout
    assert "Next: kemory context" in done.stderr
    assert kemory.json("--env", "local")["next_step"] == "kemory --env local connect"
    (home / ".cursor" / "mcp.json").write_text("{")
    assert kemory.json()["next_step"] == "kemory doctor"


def test_help_starts_with_the_everyday_commands_on_a_line_each(kemory):
    lines = kemory("--help", env={"COLUMNS": "80"}).stdout.splitlines()
    assert next(line for line in lines if line.endswith(":")) == "Everyday:"
    for rows in app.HELP.values():
        for name, _, line in rows:
            assert [name, line] in (shown.split(maxsplit=1) for shown in lines)


def test_the_table_has_every_command_of_its_modules():
    for module in set(app.MODULES.values()):
        listed = {name for name, its in app.MODULES.items() if its == module}
        offered = typer.main.get_group(importlib.import_module(f"kemory.cli.{module}").app).commands
        is_one_group = len(listed) == 1 and not listed & set(offered)
        assert is_one_group or listed == set(offered), module


def test_a_typo_gets_a_suggestion(kemory):
    assert "Did you mean 'recall'? See" in kemory("recal", status=2).stderr
    assert "Did you mean `kemory recall`?" in kemory("search", "x", status=2).stderr
    assert "See `kemory journal --help`." in kemory("journal", status=2).stderr


def test_a_misplaced_or_missing_word_gets_the_way_on(kemory):
    assert "Choose from: add, list, verify" in kemory("rules", status=2).stderr
    assert "See `kemory --help`." in kemory("start", "journal", status=2).stderr
    for command in ("connect", "disconnect"):
        assert "Name a client with --host." in kemory(command, "cursor", status=2).stderr
    assert "--must-fail" in kemory("rules", "add", "No", "--deny", "x", status=2).stderr
    assert "`kemory namespaces`" in kemory("ls", "-n", "prefs").stderr


def test_a_memory_that_one_project_sees_says_so(kemory, make_repo):
    shop = make_repo("shop", "git@example.com:acme/shop.git")
    said = kemory("remember", "Be brief.", "-n", "preferences", cwd=shop).stderr
    assert "preferences in shop" in kemory("ls").stdout
    kemory(*said.rpartition(": kemory ")[2].split(), cwd=shop)
    assert "user:preferences\n" in kemory("ls", cwd=make_repo("blog")).stdout


def test_a_toolset_without_its_extra_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setattr("kemory.extras.find_spec", lambda name: None)
    assert app.run(["toolsets", "enable", "code"], {}) == 0
    said = capsys.readouterr().err
    assert "needs the code extra. Install it with" in said and said.count("Restart") == 1


def test_stored_text_wraps_at_words_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "12")
    output.passage("never billed twice")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output.passage("never billed twice")
    assert capsys.readouterr().out.splitlines() == ["never billed twice", "never billed", "twice"]


def test_an_empty_recall_in_a_project_points_to_the_others(kemory, make_repo):
    assert "--all-projects" in kemory("recall", "x", cwd=make_repo("shop")).stderr
    assert "--all-projects" not in kemory("recall", "x").stderr


def test_on_a_terminal_prose_wraps_at_words_but_commands_stay_whole(monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "COLUMNS": "30", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    output.warn("The model is missing, so run `kemory doctor --fix` soon.")
    output.warn("It needs an extra. Get it with: uv tool install --reinstall-package kemory .x")
    assert capsys.readouterr().err.splitlines() == [
        "\x1b[1;33mWarning: \x1b[0mThe model is missing,",
        "so run `kemory doctor --fix`",
        "soon.",
        "\x1b[1;33mWarning: \x1b[0mIt needs an extra.",
        "Get it with:",
        "uv tool install --reinstall-package kemory .x",
    ]


def test_a_command_loads_no_other_commands_module():
    script = "import sys; from kemory.cli.app import run; run(['ls'], {}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    modules = {f"kemory.cli.{module}" for module in app.MODULES.values()}
    assert modules.intersection(loaded) == {"kemory.cli.memories"}
