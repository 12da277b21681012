"""A stateful stand-in for GitHub on loopback, which real PyGithub and real git talk to."""

from tests.fake_github.server import FakeGitHub

__all__ = ["FakeGitHub"]
