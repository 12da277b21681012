"""Small repositories for tests that really run the probe."""

import os
import subprocess
from dataclasses import asdict
from textwrap import dedent

from bot.config.runners import Runner
from bot.confirm.local import confirm
from bot.confirm.probe.model import Request, Run
from bot.confirm.report import read_observation
from bot.confirm.request import recipe_for
from bot.confirm.session import find_python, open_session
from bot.git.repository import Repository

# unittest starts in a fifth of pytest's time, so it serves wherever pytest isn't the point.
CHECK = """
    import unittest
    import lab

    class Lab(unittest.TestCase):
        def test_answer(self):
            self.assertEqual(lab.answer(), 42)
"""
TEST = "test_lab.py::Lab::test_answer"
RIGHT, WRONG = "def answer(): return 42", "def answer(): return 41"


def runner(**settings):
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **settings.pop("env", {})}
    usual = {"name": "test", "device": "cpu", "sandbox": "none", "framework": "unittest"}
    return Runner(**{**usual, **settings}, env=env)


class Project:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "--quiet", "--template=", "--initial-branch=main")
        self.repository = Repository.open(folder)

    def git(self, *args):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        command = ["git", *identity, *args]
        return subprocess.check_output(command, cwd=self.folder, env=env, text=True).strip()

    def commit(self, files, message="Change something"):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(dedent(text))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def break_it(self, head=WRONG):
        """Two commits, of which the second changes lab.py."""
        return self.commit({"lab.py": RIGHT, "test_lab.py": CHECK}), self.commit({"lab.py": head})

    def confirm(self, request=None, **settings):
        request = request or Request("HEAD~1", "HEAD", (TEST,))
        return confirm(self.repository, request, runner(**settings))

    def observe(self, *tests, purpose="compare", scope="alone", **settings):
        """One run at HEAD."""
        chosen, commit = runner(**settings), self.git("rev-parse", "HEAD")
        recipe = recipe_for(Request("", "", device=chosen.device), chosen, find_python(chosen))
        with open_session(self.repository, chosen, recipe) as session:
            assert session.prepare(commit) is None
            run = asdict(Run(purpose, commit, tests, scope))
            return read_observation(session.ask(commit, "run", {"run": run}, 60))

    def statuses(self, *tests, **settings):
        observation = self.observe(*tests, **settings)
        assert observation.problem is None
        return [result.status for result in observation.results]
