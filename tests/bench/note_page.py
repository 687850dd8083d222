"""What a note's page costs the server in a large vault, as a multiple of the same note's page in a vault of ten.

Chromium opens each page once, to learn which requests it makes. Those are then sent again, in turn for the two vaults,
while the server's processor time is read. Styles and scripts are left out, since a browser keeps them, and so is a
stream of events, which never ends.
"""

import random
import time
from statistics import mean, median
from urllib.parse import quote

from bench.installation import installation, report
from bench.workload import notes_in
from support.browser import PASSWORD, chromium
from support.oauth import signed_in

_VAULTS_OF_TEN, _ROUNDS = 3, 5


def requests_of(page, address):
    """Each as its address and headers. Only the folders that lead to the note are open."""
    made = []

    def note(request):
        if request.method == "GET" and request.url.startswith("http") and "/static/" not in request.url:
            made.append((request.url, {"X-Requested-With": "fetch"} if request.resource_type == "fetch" else {}))

    page.on("requestfinished", note)
    page.goto(address)
    page.wait_for_selector(".tree [aria-current]")
    page.wait_for_timeout(200)
    page.remove_listener("requestfinished", note)
    return made


def processor_ms(pid):
    """Linux numbers the clock of another process so."""
    return time.clock_gettime(~pid << 3 | 2) * 1000


def run(options):
    paths = random.Random(0).sample(notes_in(options.vault), 10 * _VAULTS_OF_TEN)
    with installation(options.full) as yard:
        yard.user("reader", password=PASSWORD)
        yard.shell("create_vault", name="reader/large", source=str(options.vault))
        for ten in range(_VAULTS_OF_TEN):
            files = {path: (options.vault / path).read_bytes() for path in paths[ten::_VAULTS_OF_TEN]}
            yard.shell("create_vault", name=f"reader/ten{ten}", source=str(yard.folder_of(files, f"ten{ten}")))
        server = yard.serve_process()
        http = signed_in(yard, server, "reader")
        with chromium() as engine:
            page = engine.new_page(base_url=server.url)
            page.context.add_cookies(
                [{"name": name, "value": value, "url": server.url} for name, value in http.cookies.items()]
            )
            page.add_init_script("sessionStorage.clear()")
            page.set_default_timeout(300_000)
            visits = [
                [
                    requests_of(page, f"/v/reader/{vault}/notes/{quote(path)}")
                    for vault in ("large", f"ten{at % _VAULTS_OF_TEN}")
                ]
                for at, path in enumerate(paths)
            ]

        def cost(requests):
            before = processor_ms(server.process.pid)
            for address, headers in requests:
                assert http.get(address, headers=headers).status_code == 200, address
            return processor_ms(server.process.pid) - before

        rounds = [[list(map(cost, pair)) for pair in visits] for _ in range(_ROUNDS)]
    large, small = ([median(each[note][side] for each in rounds) for note in range(len(paths))] for side in (0, 1))
    report("a note's page, median", median(large), median(small), "ms", 2)
    report("a note's page, mean", mean(large), mean(small), "ms", 2)
    _, worst = max((large[note] / small[note], note) for note in range(len(paths)))
    report("the note with the highest ratio", large[worst], small[worst], "ms", 2)
    print(f"requests a page: {mean(len(pair[0]) for pair in visits):.1f}")
