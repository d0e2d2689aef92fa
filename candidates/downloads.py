"""Download published files, checked against their checksums."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import pooch

from candidates.candidate import SourceUnavailable
from candidates.progress import Progress, no_progress

RETRIES = 2
TIMEOUT = 60.0  # seconds without a byte


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    checksum: str | None = None  # as "md5:..."


def download(file: RemoteFile, folder: Path, progress: Progress = no_progress) -> Path:
    """The file appears in `folder` only when whole. One that is there with the right checksum is kept."""
    if file.checksum is None:
        (folder / file.name).unlink(missing_ok=True)  # nothing could tell whether it is current
    registry = pooch.create(folder, "", registry={file.name: file.checksum}, urls={file.name: file.url})
    registry.retry_if_failed = RETRIES
    bar = _Bar(f"Downloading {file.name}", progress)
    pooch.get_logger().setLevel("WARNING")  # its remarks would break up the progress bar
    try:
        return Path(registry.fetch(file.name, downloader=pooch.HTTPDownloader(bar, 1 << 20, timeout=TIMEOUT)))
    except OSError as error:
        raise SourceUnavailable(f"Could not download {file.url} ({error}); run the command again.") from error
    except ValueError as error:
        raise SourceUnavailable(f"{file.url} does not match its checksum; run the command again later.") from error


def download_text(url: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        return download(RemoteFile("reply", url), Path(folder)).read_text(encoding="utf-8", errors="replace")


@dataclass
class _Bar:
    """What pooch expects of a progress bar."""

    stage: str
    progress: Progress
    done: int = 0
    total: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.progress(self.stage, min(self.done, self.total or self.done), self.total or None)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
