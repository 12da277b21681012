import pytest

from bot.git.repository import GitFailed, Repository
from handlers.cli import main


def test_a_fault_of_our_own_does_not_exit_as_a_verdict_would(monkeypatch):
    def crash(folder):
        raise GitFailed("git is unwell")

    monkeypatch.setattr(Repository, "open", crash)
    monkeypatch.setattr("sys.argv", ["sheriff", "confirm", "--base", "a", "--head", "b"])
    with pytest.raises(SystemExit) as ending:
        main()
    assert ending.value.code == 70
