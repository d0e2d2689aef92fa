import pytest

from glacier_retrieval.spectra.reading import read_queries


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and read its queries."""
    folder = tmp_path_factory.mktemp("spectra")

    def save_and_read(content, name="spectra.txt", **options):
        path = folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_queries(path, **options))

    return save_and_read
