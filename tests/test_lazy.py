import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from lab.errors import InputError
from lab.lazy import load

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.parametrize(("package", "extra"), [("gymnasium", "trading"), ("distributed", "cluster")])
def test_a_missing_extra_gives_the_command_that_adds_all_of_it(package, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=f"'{extra}' extra") as caught:
        load(package)
    command = shlex.split(str(caught.value).splitlines()[-1])
    assert command[1:] == ["-m", "pip", "install", *PROJECT["optional-dependencies"][extra]]


def test_a_package_of_no_extra_is_an_ordinary_error():
    with pytest.raises(ModuleNotFoundError):
        load("no_such_package")
