import pytest

from kemory.connect import updates
from tests.auth.conftest import issuer  # noqa: F401
from tests.connect.conftest import cli, put, snapshot  # noqa: F401


class Doctor:
    def __init__(self, run):
        self._run = run

    def __call__(self, *flags):
        """The checks by name."""
        self.report = self._run("doctor", *flags)
        checks = self.report["checks"]
        failures = [check for check in checks if check["status"] == "fail"]
        assert self.report["ok"] == (not failures)
        assert all(check["fix"] for check in failures)
        return {check["check"]: check for check in checks}

    def finds(self, name, words):
        check = self()[name]
        assert (check["status"], words in check["detail"]) == ("fail", True), check
        return check

    def fixes(self, name, words):
        assert "doctor --fix" in self.finds(name, words)["fix"]
        after = self("--fix", "--yes")
        assert after[name]["status"] == "pass", after[name]
        return after


@pytest.fixture
def doctor(cli, monkeypatch):  # noqa: F811
    # The checkout under test may follow a remote, which is none of these tests' business.
    monkeypatch.setattr(updates, "check", lambda _: updates.Update(None, "not asked"))
    return Doctor(cli)
