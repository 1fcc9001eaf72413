import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

import fairdial as fd
from fairdial.datasets import fetch_compas


@pytest.fixture
def server(data_path, monkeypatch, tmp_path):
    """Serves the book's file on loopback, in place of its real address."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests += 1
            self.send_response(served.status)
            self.end_headers()
            self.wfile.write(served.content)

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.content = data_path("compas1.RData").read_bytes()
        served.status, served.requests = 200, 0
        served.url = f"http://127.0.0.1:{served.server_port}/compas1.RData"
        monkeypatch.setattr("fairdial.datasets.compas.URL", served.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        threading.Thread(target=served.serve_forever, args=[0.01], daemon=True).start()
        yield served
        served.shutdown()


def test_it_is_the_books_table_and_is_downloaded_once(server, table, tmp_path):
    fetch_compas()
    found = fetch_compas()
    text = dict.fromkeys(["sex", "race", "two_year_recid"], str)
    pd.testing.assert_frame_equal(found.astype(text), table("compas1.csv"), rtol=1e-12)
    assert server.requests == 1
    assert (tmp_path / "fairdial" / "compas1.RData").read_bytes() == server.content


def test_a_damaged_copy_is_downloaded_again(server, tmp_path):
    (tmp_path / "compas1.RData").write_bytes(server.content[:100])
    assert len(fetch_compas(tmp_path, url=server.url)) == 5855
    assert (tmp_path / "compas1.RData").read_bytes() == server.content


@pytest.mark.parametrize(
    ("status", "extra", "message"), [(200, b"!", "SHA-256"), (404, b"", "Cannot download.*404")]
)
def test_a_bad_download_is_refused_and_not_kept(server, tmp_path, status, extra, message):
    server.status, server.content = status, server.content + extra
    with pytest.raises(fd.FairdialError, match=message):
        fetch_compas()
    assert list(tmp_path.iterdir()) == []


def test_a_cache_that_cannot_be_made_names_the_way_out(server, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(fd.InputError, match="data_home="):
        fetch_compas(tmp_path / "file")


def test_without_the_extra_nothing_is_downloaded(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(fd.FairdialError, match="pip install rdata"):
        fetch_compas()
    assert server.requests == 0
