"""PubChem's PUG REST service through pubchempy, with the time-outs, pacing, retries and paging that it lacks."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.parse import quote

import pubchempy
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from candidates.candidate import SourceUnavailable
from candidates.parallel import batched

PROPERTIES = "SMILES,Title,LiteratureCount,PatentCount"
_FAILURES = (pubchempy.PubChemHTTPError, OSError, HTTPException, ValueError, KeyError, TypeError)
_PAUSES = {"Yellow": 1.0, "Red": 5.0, "Black": 60.0}  # seconds, by the colours of X-Throttling-Control
_LONGEST_PAUSE = 120.0

Reply = dict[str, Any]


@dataclass(frozen=True)
class Limits:
    timeout: float = 40.0  # seconds; PubChem itself gives up after 30
    interval: float = 0.2  # seconds between requests: 5 a second, and so 300 of the allowed 400 a minute
    attempts: int = 4
    poll_interval: float = 5.0
    polls: int = 60
    ids_per_page: int = 10_000
    ids_per_request: int = 250


class PugRest:
    """Every method gives a whole answer or raises `SourceUnavailable`."""

    def __init__(self, limits: Limits | None = None, sleep: Callable[[float], None] = time.sleep) -> None:
        self._limits = limits or Limits()
        self._sleep = sleep
        self._not_before = 0.0

    def search(self, query: str) -> list[int]:
        """The CIDs for a query such as `fastformula/C6H12O6`."""
        try:
            found = self._identifiers(query)
            cids = list(self._pages(found["ListKey"], int(found["Size"]))) if "ListKey" in found else found["CID"]
            return sorted({int(cid) for cid in cids} - {0})
        except _FAILURES as error:
            raise _unavailable(error) from error

    def properties(self, cids: list[int]) -> Iterator[dict[int, Reply]]:
        """Yield the properties by CID, a request at a time. Those that PubChem left out are empty."""
        try:
            for chunk in batched(cids, self._limits.ids_per_request):
                reply = self._call(lambda ids=chunk: pubchempy.request(ids, operation=f"property/{PROPERTIES}"))  # type: ignore[misc]
                rows = {row["CID"]: row for row in reply["PropertyTable"]["Properties"]}
                yield {cid: rows.get(cid, {}) for cid in chunk}
        except _FAILURES as error:
            raise _unavailable(error) from error

    def _identifiers(self, query: str) -> Reply:
        try:
            reply = self._get(f"{query}/cids/JSON?list_return=listkey")
        except pubchempy.NotFoundError as error:
            if "PUGREST.NotFound" not in error.msg:  # a proxy's 404 says nothing about the compounds
                raise
            return {"CID": []}
        for _ in range(self._limits.polls):
            if "Waiting" not in reply:
                return {"CID": []} | reply["IdentifierList"]
            self._sleep(self._limits.poll_interval)
            reply = self._get(f"listkey/{quote(str(reply['Waiting']['ListKey']), safe='')}/cids/JSON")
        raise TimeoutError("the search did not finish")

    def _pages(self, key: str, size: int) -> Iterator[int]:
        start = 0
        while start < size:
            paging = f"listkey_start={start}&listkey_count={self._limits.ids_per_page}"
            page = self._get(f"listkey/{quote(str(key), safe='')}/cids/JSON?{paging}")["IdentifierList"]["CID"]
            if not page:
                raise ValueError(f"the list ended after {start} of {size} compounds")
            yield from page
            start += len(page)

    def _get(self, path: str) -> Reply:
        # pubchempy would move a formula or a mass range into a POST body, which is not the documented form.
        # It sends a GET for a list key, and the "#" makes all that it appends a fragment, which is not sent.
        return self._call(lambda: pubchempy.request("unused", "listkey", domain=f"compound/{path}#"))

    def _call(self, send: Callable[[], HTTPResponse]) -> Reply:
        retrying = Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(self._limits.attempts),
            wait=wait_exponential(),
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._attempt, send)

    def _attempt(self, send: Callable[[], HTTPResponse]) -> Reply:
        self._sleep(max(0.0, self._not_before - time.monotonic()))
        self._not_before = time.monotonic() + self._limits.interval
        try:
            headers, body = _receive(send, self._limits.timeout)
        except pubchempy.PubChemHTTPError as error:
            self._heed(getattr(error.__cause__, "headers", Message()))
            raise
        self._heed(headers)
        return json.loads(body)

    def _heed(self, headers: Message) -> None:
        pauses = [pause for colour, pause in _PAUSES.items() if colour in headers.get("X-Throttling-Control", "")]
        if re.fullmatch(r"[0-9]+", retry_after := headers.get("Retry-After", "").strip()):
            pauses.append(min(float(retry_after), _LONGEST_PAUSE))
        self._not_before = max(self._not_before, time.monotonic() + max(pauses, default=0.0))


def _receive(send: Callable[[], HTTPResponse], timeout: float) -> tuple[Message, bytes]:
    """pubchempy takes no time-out, so it runs in a thread that can be abandoned."""
    outcome: Future[tuple[Message, bytes]] = Future()

    def run() -> None:
        try:
            with send() as response:
                outcome.set_result((response.headers, response.read()))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(timeout)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, pubchempy.PubChemHTTPError):
        return error.code >= 500 or error.code == 429
    return isinstance(error, _FAILURES)


def _unavailable(error: Exception) -> SourceUnavailable:
    cause = "its reply was not understood" if isinstance(error, KeyError | TypeError | json.JSONDecodeError) else error
    return SourceUnavailable(
        f"PubChem is unreachable ({str(cause) or 'no reply in time'}); try again later or use a local database."
    )
