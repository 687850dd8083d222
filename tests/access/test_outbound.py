import time

import pytest

from keepyard.access import outbound
from keepyard.errors import Forbidden, Invalid, TooLarge, Unavailable
from support.listener import listening

PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1 :: ::1
fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::"""


def test_a_name_with_any_private_address_is_refused():
    for address in PRIVATE.split():
        with pytest.raises(Forbidden, match="private network"):
            outbound.checked_target("https://app.example/x", resolver=lambda *_, each=address: ["93.184.216.34", each])
    target = outbound.checked_target("https://App.example/x", resolver=lambda *_: ["93.184.216.34", "2606:2800::1"])
    assert target.curl_resolve == "app.example:443:93.184.216.34,[2606:2800::1]"


def test_a_url_that_parsers_could_read_differently_is_refused():
    for url in (
        "file:///etc/hosts",
        "https://a.example\\@b.example/",
        "https://a.example:x/",
        "https://a\n.example",
        "",
    ):
        with pytest.raises(Invalid):
            outbound.checked_target(url, resolver=lambda *_: ["93.184.216.34"])


def test_a_request_goes_to_the_checked_address_and_follows_no_redirect():
    hosts, answers = [], iter([["127.0.0.1"]])

    def answer(request):
        hosts.append(request.headers["host"])
        return 302, {"Location": "/elsewhere"}, b""

    with listening(answer) as url:
        with pytest.raises(Forbidden):
            outbound.request("GET", url)
        named = url.replace("127.0.0.1", "app.invalid")
        assert outbound.request("GET", named, allow_private=True, resolver=lambda *_: next(answers)).status == 302
    assert hosts == [named.removeprefix("http://")]


def test_a_reply_that_is_too_long_or_never_ends_is_dropped():
    def drip():
        while True:
            time.sleep(0.02)
            yield b" "

    with listening(lambda request: (200, {}, drip() if "slow" in request.path else b"x" * 2000)) as url:
        with pytest.raises(TooLarge):
            outbound.request("GET", url, allow_private=True, max_bytes=1999)
        with pytest.raises(Unavailable, match="took more than"):
            outbound.request("GET", f"{url}/slow", allow_private=True, timeout=0.2)
