"""Fetch a public database, and build it into the cache folder."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from zipfile import BadZipFile

import pooch
from xopen import xopen

from candidates.build import build_from_rows
from candidates.cache import FETCHABLE, cache_folder, database_path
from candidates.candidate import SourceUnavailable
from candidates.delimited import reading
from candidates.downloads import RemoteFile, download, download_text
from candidates.errors import InputError
from candidates.merging import Tally
from candidates.progress import Progress, no_progress
from candidates.tables import StructureRow, read_structures


@dataclass(frozen=True)
class Release:
    version: str
    files: Sequence[RemoteFile]


@dataclass(frozen=True)
class PublicDatabase:
    url: str
    licence: str
    locate: Callable[[str], Release]  # given the URL
    read: Callable[..., Iterator[StructureRow]]  # given the downloaded files


def fetch_database(name: str, progress: Progress = no_progress) -> Tally:
    """An earlier version stays in place until the new one is complete, and finished downloads until then too."""
    if name not in CATALOGUE:
        raise InputError(f"There is no database '{name}' to fetch; choose one of {', '.join(FETCHABLE)}.")
    database, output = CATALOGUE[name], database_path(name)
    folder = cache_folder() / "downloads" / name
    output.parent.mkdir(parents=True, exist_ok=True)
    release = database.locate(database.url)
    paths = [download(file, folder, progress) for file in release.files]
    about = {"version": release.version, "licence": database.licence, "url": database.url}
    tally = build_from_rows({paths[0].name: database.read(*paths)}, output, about, progress)
    shutil.rmtree(folder)
    return tally


def _locate_on_zenodo(url: str) -> Release:
    """The smallest CSV file of a record, zipped or not."""
    text = download_text(url)
    try:
        record = json.loads(text)
        tables = [file for file in record["files"] if re.search(r"\.csv$|csv.*\.zip$", file["key"])]
        file = min(tables, key=lambda file: file.get("size", 0))
        version = record["metadata"].get("version") or record["metadata"]["publication_date"]
        # The name is ours, so that the server has no say in where the file goes.
        name = f"structures{Path(file['key']).suffix}"
        return Release(str(version), [RemoteFile(name, file["links"]["self"], file["checksum"])])
    except (ValueError, KeyError, TypeError):
        raise SourceUnavailable(f"{url} lists no CSV file; download one yourself and use `glacier db build`.") from None


def _locate_chebi(url: str) -> Release:
    return Release(f"fetched {date.today()}", [RemoteFile("chebi.sdf.gz", url)])


def _locate_pubchem(url: str) -> Release:
    files = []
    for name in ("CID-SMILES.gz", "CID-Title.gz", "CID-PMID.gz"):
        if not (checksum := re.search(r"\b[0-9a-f]{32}\b", download_text(f"{url}{name}.md5"))):
            raise SourceUnavailable(f"{url}{name}.md5 holds no checksum; run the command again later.")
        files.append(RemoteFile(name, url + name, f"md5:{checksum[0]}"))
    return Release(f"fetched {date.today()}", files)


def _read_pubchemlite(path: Path) -> Iterator[StructureRow]:
    for row in read_structures(_unzipped(path)):
        counts = {column: row.extra.get(column, "") for column in ("pubmed_count", "patent_count")}
        yield replace(row, database_id=f"CID:{row.database_id}", extra=counts)


def _read_names_and_ids(path: Path) -> Iterator[StructureRow]:
    """The other columns are dozens of computed descriptors, which would swamp a table of hits."""
    return (replace(row, extra={}) for row in read_structures(_unzipped(path)))


def _unzipped(path: Path) -> Path:
    if path.suffix != ".zip":
        return path
    try:
        members = map(Path, pooch.Unzip()(str(path), "update", None))
        return max((member for member in members if member.suffix == ".csv"), key=lambda member: member.stat().st_size)
    except (BadZipFile, ValueError):
        raise InputError(f"{path} is not an archive with a CSV file in it.") from None


def _read_pubchem(smiles_file: Path, title_file: Path, paper_file: Path) -> Iterator[StructureRow]:
    """Join the files by CID. They are far too large to hold, but both long ones ascend."""
    papers = Counter(cid for cid, _ in _by_cid(paper_file))
    titles = _ascending(title_file)
    title: tuple[int, str] | None = (0, "")
    for number, (cid, smiles) in enumerate(_ascending(smiles_file), 1):
        while title and title[0] < cid:
            title = next(titles, None)
        name = title[1] if title and title[0] == cid else ""
        yield StructureRow(number, smiles, name, f"CID:{cid}", {"pubmed_count": str(papers[cid])})


def _by_cid(path: Path) -> Iterator[tuple[int, str]]:
    # Titles are UTF-8 but for a few, so guessing the encoding from a sample could garble all the others.
    with reading(path), xopen(path, "rt", encoding="utf-8", errors="replace", threads=0) as lines:
        for line in lines:
            cid, _, value = line.partition("\t")
            if cid.isdecimal():
                yield int(cid), value.strip()


def _ascending(path: Path) -> Iterator[tuple[int, str]]:
    previous = 0
    for cid, value in _by_cid(path):
        if cid < previous:
            raise InputError(f"{path.name} is not sorted by CID ({cid} follows {previous}), so it cannot be joined.")
        previous = cid
        yield cid, value


CATALOGUE = {
    "pubchemlite": PublicDatabase(
        "https://zenodo.org/api/records/5995885", "CC BY 4.0", _locate_on_zenodo, _read_pubchemlite
    ),
    "coconut": PublicDatabase("https://zenodo.org/api/records/13382751", "CC0", _locate_on_zenodo, _read_names_and_ids),
    "chebi": PublicDatabase(
        "https://ftp.ebi.ac.uk/pub/databases/chebi/SDF/chebi_lite_3_stars.sdf.gz",
        "CC BY 4.0",
        _locate_chebi,
        _read_names_and_ids,
    ),
    "pubchem": PublicDatabase(
        "https://ftp.ncbi.nlm.nih.gov/pubchem/Compound/Extras/", "free to reuse", _locate_pubchem, _read_pubchem
    ),
}
