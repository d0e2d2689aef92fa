import os
import subprocess
import sys

from candidates.parallel import parallel_map

UNGUARDED_SCRIPT = """
import itertools, os
from candidates.parallel import parallel_map

print("started")
source = itertools.count()
results = list(itertools.islice(parallel_map(lambda n: (n, os.getpid()), source, workers=2), 20))
assert [n for n, _ in results] == list(range(20))
assert os.getpid() not in {pid for _, pid in results}
assert next(source) < 30
try:
    list(parallel_map(int, ["1", "x"], workers=2))
except ValueError:
    print("raised")
"""


def test_workers_keep_order_read_little_ahead_and_need_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    result = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert result.stdout.split() == ["started", "raised"], result.stderr


def test_little_work_stays_in_this_process():
    assert list(parallel_map(lambda _: os.getpid(), [1], workers=4)) == [os.getpid()]
    assert list(parallel_map(lambda _: os.getpid(), [1, 2], workers=1)) == [os.getpid()] * 2
    assert list(parallel_map(str, [], workers=4)) == []
