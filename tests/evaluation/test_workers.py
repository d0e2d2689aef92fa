import subprocess
import sys


def test_workers_do_not_load_torch():
    """Hundreds of megabytes for each core would break the bound on memory."""
    imports = "from glacier_retrieval.evaluation import lineups, nist_export, splits"
    subprocess.run([sys.executable, "-c", f"import sys; {imports}; assert 'torch' not in sys.modules"], check=True)
