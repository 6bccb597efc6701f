import importlib

import numba
import pytest

SOURCE = "from lab.jit import njit\n\n@njit(nogil=True)\ndef twice(x):\n    return 2 * x\n"


@pytest.mark.parametrize("writable", [True, False])
def test_compiled_code_runs_and_is_kept_where_a_folder_can_be_written(tmp_path, monkeypatch, writable):
    (tmp_path / f"kernel_{writable}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    if not writable:  # a file in a folder's place stops even the superuser
        (tmp_path / "__pycache__").touch()
        for name in ("XDG_CACHE_HOME", "HOME"):
            monkeypatch.setenv(name, str(tmp_path / "__pycache__"))
    assert importlib.import_module(f"kernel_{writable}").twice(21) == 42
    assert bool(list(tmp_path.rglob("*.nbi"))) == writable
