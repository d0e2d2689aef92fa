"""Real HTTP servers on loopback: one serves files, one follows the PUG REST specification."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from rdkit import Chem
from rdkit.Chem.rdMolDescriptors import CalcExactMolWt, CalcMolFormula


@dataclass
class Reply:
    body: bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut: bool = False
    stall: bool = False


def as_json(content, status=200):
    return Reply(json.dumps(content).encode(), status)


def fault(status, code):
    return as_json({"Fault": {"Code": f"PUGREST.{code}", "Message": code}}, status)


# Each takes the right reply and gives what is sent instead.
FAULTS = {
    "busy": lambda reply: Reply(b"<html><body>Too many requests</body></html>", 503),
    "stall": lambda reply: replace(reply, stall=True),
    "cut": lambda reply: replace(reply, cut=True),
    "html": lambda reply: Reply(b"<html>Sign in to this network</html>"),
    "foreign 404": lambda reply: Reply(b"<html>Not found</html>", 404),
}


class Site:
    def __init__(self):
        self.url = ""
        self.requests = []
        self.sabotage = []

    def spoil(self, path_part, change, times=1000):
        self.sabotage += [(path_part, change)] * times

    def respond(self, method, path, body):
        self.requests.append((method, path))
        reply = self.answer(method, path, body)
        for position, (path_part, change) in enumerate(self.sabotage):
            if path_part in path:
                del self.sabotage[position]
                return change(reply)
        return reply


class Files(Site):
    def __init__(self):
        super().__init__()
        self.files = {}

    def answer(self, method, path, body):
        return Reply(self.files[path]) if path in self.files else Reply(b"Not found", 404)


class FakePubChem(Site):
    def __init__(self):
        super().__init__()
        self.compounds = {}
        self.lists = {}

    def add(self, cid, smiles, **properties):
        mol = Chem.MolFromSmiles(smiles)
        self.compounds[cid] = CalcMolFormula(mol), CalcExactMolWt(mol), {"CID": cid, "SMILES": smiles, **properties}

    def answer(self, method, path, body):
        url = urlsplit(path)
        route, options = f"{method} {url.path.removeprefix('/rest/pug/compound/')}", parse_qs(url.query)
        if match := re.fullmatch(r"GET fastformula/(\w+)/cids/JSON", route):
            return self.found([cid for cid, row in self.compounds.items() if row[0] == match[1]], options)
        if match := re.fullmatch(r"GET monoisotopic_mass/range/([\d.]+)/([\d.]+)/cids/JSON", route):
            low, high = map(float, match.groups())
            return self.found([cid for cid, row in self.compounds.items() if low <= row[1] <= high], options)
        if match := re.fullmatch(r"GET listkey/(\d+)/cids/JSON", route):
            start, count = int(options.get("listkey_start", [0])[0]), int(options.get("listkey_count", [10**9])[0])
            return as_json({"IdentifierList": {"CID": self.lists[match[1]][start : start + count]}})
        if match := re.fullmatch(r"POST cid/property/([\w,]+)/JSON", route):
            rows = [self.compounds[int(cid)][2] for cid in parse_qs(body)["cid"][0].split(",")]
            wanted = {"CID", *match[1].split(",")}
            return as_json({"PropertyTable": {"Properties": [{k: r[k] for k in r.keys() & wanted} for r in rows]}})
        return fault(400, "BadRequest")

    def found(self, cids, options):
        if not cids:
            return fault(404, "NotFound")
        if options.get("list_return") != ["listkey"]:
            return as_json({"IdentifierList": {"CID": cids}})
        key = str(len(self.lists) + 1)
        self.lists[key] = cids
        return as_json({"IdentifierList": {"ListKey": key, "Size": len(cids)}})


@contextmanager
def serving(site):
    closing = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            reply = site.respond(self.command, self.path, body)
            self.send_response(reply.status)
            for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body[: len(reply.body) // 2] if reply.cut or reply.stall else reply.body)
            if reply.stall:
                closing.wait()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        site.url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield site
        finally:
            closing.set()
            server.shutdown()
