"""What a note's page costs the server in a large vault, as a multiple of the same note's page in a vault of ten.

Chromium opens each page once, to learn which requests it makes. Those are then timed without it, in turn for the two
vaults. Styles and scripts are left out, since a browser keeps them, and so is a stream of events, which never ends.
"""

import random
from statistics import median
from urllib.parse import quote

from bench.installation import installation, report, seconds
from bench.wire import percentile
from bench.workload import notes_in
from support.browser import PASSWORD, chromium
from support.oauth import signed_in

_SAMPLES, _ROUNDS = 6, 5


def requests_of(engine, http, address):
    """Each as its address and headers. The tab is new, so only the folders that lead to the note are open."""
    context, made = engine.new_context(base_url=str(http.base_url)), []
    context.add_cookies(
        [{"name": name, "value": value, "url": str(http.base_url)} for name, value in http.cookies.items()]
    )
    page = context.new_page()
    page.on("requestfinished", lambda request: made.append(request))
    page.goto(address)
    page.wait_for_selector(".tree [aria-current]")
    page.wait_for_timeout(200)
    context.close()
    timed = (
        each for each in made if each.method == "GET" and each.url.startswith("http") and "/static/" not in each.url
    )
    return [(each.url, {"X-Requested-With": "fetch"} if each.resource_type == "fetch" else {}) for each in timed]


def run(options):
    paths = random.Random(0).sample(notes_in(options.vault), 10 * _SAMPLES)
    with installation(options.full) as yard:
        yard.user("reader", password=PASSWORD)
        yard.shell("create_vault", name="reader/large", source=str(options.vault))
        for sample in range(_SAMPLES):
            files = {path: (options.vault / path).read_bytes() for path in paths[sample::_SAMPLES]}
            yard.shell("create_vault", name=f"reader/ten{sample}", source=str(yard.folder_of(files, f"ten{sample}")))
        http = signed_in(yard, yard.serve_process(), "reader")
        with chromium() as engine:
            visits = [
                [
                    requests_of(engine, http, f"/v/reader/{vault}/notes/{quote(path)}")
                    for vault in ("large", f"ten{at % _SAMPLES}")
                ]
                for at, path in enumerate(paths)
            ]

        def cost(requests):
            return 1000 * sum(seconds(http.get, address, headers=headers)[0] for address, headers in requests)

        rounds = [[list(map(cost, pair)) for pair in visits] for _ in range(_ROUNDS)]
    large, small = ([median(each[note][side] for each in rounds) for note in range(len(paths))] for side in (0, 1))
    report("a note's page, median", median(large), median(small), "ms", 2)
    report("a note's page, mean", sum(large) / len(paths), sum(small) / len(paths), "ms", 2)
    ratios = [one / other for one, other in zip(large, small, strict=True)]
    highest, path = max(zip(ratios, paths, strict=True))
    print(f"note by note: p95 {percentile(ratios, 95):.2f}, highest {highest:.2f} ({path})")
