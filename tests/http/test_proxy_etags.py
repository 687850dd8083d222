"""Conditional requests work through a proxy that compresses replies, and so changes their ETags."""

import httpx2
import pytest

from support.deployment import caddy

VAULT = "/api/v1/vaults/alice/personal"
NOTE, FILE = f"{VAULT}/notes/a.md", f"{VAULT}/files/a.txt"
TEXT = "Long enough to be worth compressing. " * 100


@pytest.fixture
def through_caddy(yard, tmp_path):
    headers = {"Authorization": f"Bearer {yard.human().secret}"}
    with (
        caddy(tmp_path, yard.serve()) as url,
        httpx2.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as http,
    ):
        yield http


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_the_etag_that_caddy_gives_can_be_sent_back(through_caddy, coding):
    http = through_caddy
    assert http.put(NOTE, json={"content": TEXT}).is_success
    with http.stream("GET", NOTE, headers={"Accept-Encoding": coding}) as read:
        tag = read.headers["etag"]
    assert tag.endswith(f'-{coding}"')
    assert http.get(NOTE, headers={"If-None-Match": tag}).status_code == 304
    assert http.put(NOTE, json={"content": "Second."}, headers={"If-Match": tag}).status_code == 200
    assert http.put(NOTE, json={"content": "Third."}, headers={"If-Match": tag}).status_code == 412


def test_a_download_through_caddy_can_be_resumed(through_caddy):
    http = through_caddy
    assert http.put(FILE, content=TEXT).is_success
    tag = http.get(FILE, headers={"Accept-Encoding": "gzip"}).headers["etag"]
    rest = http.get(FILE, headers={"Accept-Encoding": "gzip", "If-Range": tag, "Range": "bytes=1000-"})
    assert (rest.status_code, rest.text) == (206, TEXT[1000:])
    assert http.delete(FILE, headers={"If-Match": tag}).status_code == 200


@pytest.mark.parametrize("form", ['W/"{}"', '"{}-br"', 'W/"{}-gzip"', '"{}--gzip"', '"{}";gzip', '"{}-zstd-gzip"'])
def test_other_proxies_etags_name_the_same_version(yard, form):
    http = yard.serve().http(yard.human())
    for path, body in ((NOTE, lambda text: {"json": {"content": text}}), (FILE, lambda text: {"content": text})):
        tag = form.format(http.put(path, **body("First.")).json()["hash"])
        assert http.get(path, headers={"If-None-Match": f'"other", {tag}'}).status_code == 304
        # Its holder has compressed bytes, which a range of the plain ones would not continue.
        assert http.get(path, headers={"If-Range": tag, "Range": "bytes=2-"}).status_code == 200
        assert http.put(path, **body("Second."), headers={"If-Match": tag}).status_code == 200
        assert http.get(path, headers={"If-None-Match": tag}).status_code == 200
        assert http.delete(path, headers={"If-Match": tag}).status_code == 412
