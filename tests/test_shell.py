import sys

import pytest

from lab.shell import shell_line


@pytest.mark.parametrize(
    ("platform", "line"),
    [("linux", r"lab --data 'C:\my data\a.csv'"), ("win32", r'lab --data "C:\my data\a.csv"')],
)
def test_commands_are_quoted_for_the_users_shell(platform, line, monkeypatch):
    monkeypatch.setattr(sys, "platform", platform)
    assert shell_line(["lab", "--data", r"C:\my data\a.csv"]) == line
