import gzip
import os
import signal
import subprocess
import sys

import pytest

from lab.data.read.temporary import temporary_folder

READER = """
import pathlib, sys, time
from lab.data.read.archives import as_plain_utf8
from lab.data.read.options import ReadOptions

with as_plain_utf8(pathlib.Path(sys.argv[1]), ReadOptions()) as copy:
    print(copy, flush=True)
    time.sleep(60)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_sigterm_ends_the_process_and_leaves_no_unpacked_data(tmp_path):
    packed, temporary = tmp_path / "table.csv.gz", tmp_path / "temporary"
    packed.write_bytes(gzip.compress(b"a,b\n1,2\n"))
    temporary.mkdir()
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        [sys.executable, "-c", READER, packed], env=environment, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        assert list(temporary.rglob("*.csv"))
        job.terminate()
    assert job.returncode == -signal.SIGTERM
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("handler", [signal.SIG_DFL, print])
def test_the_callers_handler_is_left_in_place(handler):
    before = signal.signal(signal.SIGTERM, handler)
    with temporary_folder():
        pass
    assert signal.signal(signal.SIGTERM, before) == handler
