"""OpenAlex, Crossref and arXiv on the loopback address, as their documentation describes them."""

import json
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

NAMES = ("openalex", "crossref", "arxiv")


class Work(NamedTuple):
    id: str
    title: str
    held_by: str
    doi: str = ""
    arxiv: str = ""
    year: int = 2020
    cited_by: int = 0
    cites: tuple[str, ...] = ()


class Request(NamedTuple):
    registry: str
    path: str
    query: dict
    headers: dict


class Reply(NamedTuple):
    status: int
    body: object = ""
    headers: dict | None = None


HANG_UP = Reply(0)


def matching(works, terms):
    """A search is loose: it gives whatever shares two words with the query."""
    words = set(re.findall(r"\w+", terms.lower()))
    return [w for w in works if len(words & set(re.findall(r"\w+", w.title.lower()))) > 1]


def openalex(works, request):
    def record(work):
        return {
            "id": f"https://openalex.org/{work.id}",
            "title": work.title,
            "publication_year": work.year,
            "cited_by_count": work.cited_by,
            "referenced_works": [f"https://openalex.org/{id}" for id in work.cites],
        }

    if request.path == "works":
        # The `title.search` filter is deprecated, and so is not served here.
        terms = request.query["search.title"]
        return Reply(200, {"results": [record(work) for work in matching(works, terms)]})
    doi = request.path.removeprefix("works/doi:")
    found = [work for work in works if doi == (work.doi or f"10.48550/arxiv.{work.arxiv}")]
    return Reply(200, record(found[0])) if found else Reply(404, {"error": "Not found"})


def crossref(works, request):
    def record(work):
        title, *subtitle = work.title.split(": ")
        return {"DOI": work.doi, "title": [title], "subtitle": subtitle}

    limits = {"x-rate-limit-limit": "2", "x-rate-limit-interval": "1s"}
    if request.path == "works":
        items = [record(work) for work in matching(works, request.query["query.bibliographic"])]
        return Reply(200, {"status": "ok", "message": {"items": items}}, limits)
    for work in works:
        if request.path == f"works/{work.doi}":
            return Reply(200, {"status": "ok", "message": record(work)}, limits)
    return Reply(404, "Resource not found.", limits)


def feed(*entries):
    items = "".join(f"<entry><id>{id}</id><title>{escape(t)}</title></entry>" for id, t in entries)
    return (
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:s="http://a9.com/-/spec/opensearch/1.1/">'
        f"<s:totalResults>{len(entries)}</s:totalResults>{items}</feed>"
    )


def arxiv(works, request):
    ids = request.query.get("id_list", "").split(",")
    for id in ids:
        if re.fullmatch(r"(1[5-9]|2\d)\d\d\.\d{4}", id):  # From 2015, a number has five digits.
            error = f"http://arxiv.org/api/errors#incorrect_id_format_for_{id}"
            return Reply(400, feed((error, "Error")))
    found = [work for work in works if work.arxiv in ids]
    found += matching(works, request.query.get("search_query", ""))
    page = found[: int(request.query.get("max_results", 10))]
    wrapped = [(f"http://arxiv.org/abs/{w.arxiv}v2", w.title.replace(" ", "\n  ")) for w in page]
    return Reply(200, feed(*wrapped))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        _, name, path = url.path.split("/", 2)
        request = Request(name, unquote(path), dict(parse_qsl(url.query)), dict(self.headers))
        server.requests.append(request)
        held = [work for work in server.works if name in work.held_by]
        answer = {"openalex": openalex, "crossref": crossref, "arxiv": arxiv}[name]
        reply = server.fault(request) or answer(held, request)
        if reply is HANG_UP:
            return
        self.send_response(reply.status)
        for header in (reply.headers or {}).items():
            self.send_header(*header)
        self.end_headers()
        body = reply.body if isinstance(reply.body, str) else json.dumps(reply.body)
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serve(works):
    """Set the server's `fault` to a function from a request to the reply that replaces its own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.works, server.requests, server.fault = works, [], lambda request: None
        address = f"http://127.0.0.1:{server.server_port}"
        server.options = ",".join(f"{name}={address}/{name}" for name in NAMES)
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
