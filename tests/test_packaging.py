from configparser import ConfigParser
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_wheel_gets_every_data_file():
    setup = ConfigParser()
    setup.read(ROOT / "setup.cfg")
    patterns = setup["options.package_data"]["*"].split(", ")
    files = {path for name in ("glacier_retrieval", "candidates") for path in (ROOT / name).rglob("*.*")}
    packages = [path.parent for path in files if path.name == "__init__.py"]
    shipped = {path for package in packages for pattern in ("*.py", *patterns) for path in package.glob(pattern)}
    assert {path for path in files if "__pycache__" not in path.parts} == shipped
