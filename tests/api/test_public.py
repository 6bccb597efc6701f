import inspect

import pytest

import lab
from lab.api.public import in_python


@pytest.mark.parametrize(
    ("message", "python"),
    [
        (
            "Name it with --time, or a file with --test-data.",
            "Name it with time=, or a file with test_data=.",
        ),
        ("Add --minimize, or else --maximize.", "Add minimize=True, or else minimize=False."),
        ("Use --set data.day_first=true.", "Use set={'data.day_first': True}."),
        (
            "Use --set data.decimal=. or --set data.decimal=,",
            "Use set={'data.decimal': '.'} or set={'data.decimal': ','}",
        ),
        ("Try --drop 'a b'. Or --size 100K", "Try drop=\"a b\". Or size='100K'"),
        ("Start `dask worker --nthreads 1` or `lab audit F --returns`.", None),
        ("The column 'a--time' is odd.", None),
    ],
)
def test_flags_become_arguments(message, python):
    assert in_python(message) == (python or message)


def test_errors_of_python_calls_name_arguments(cheap_run):
    with pytest.raises(lab.InputError, match=r"^jobs= must be 1"):
        cheap_run(jobs=0)
    with pytest.raises(TypeError, match="trails"):
        cheap_run(trails=3)


@pytest.mark.parametrize("name", [name for name in lab.__all__ if name.islower()])
def test_a_public_call_documents_each_parameter(name):
    call = getattr(lab, name)
    assert [each for each in inspect.signature(call).parameters if f" {each}: " not in call.__doc__] == []
