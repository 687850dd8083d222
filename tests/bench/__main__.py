"""Every speed target, in one command. Linux only.

cd tests && python -m bench VAULT_FOLDER --peer 'node AGENTKEEP/dist/bin/agentkeep-mcp.js'
"""

import argparse
from pathlib import Path

from bench import busy_push, crowd, disk, growth, home, idle, note_page, peer, push, writers

PARTS = {
    "peer": peer,
    "growth": growth,
    "crowd": crowd,
    "writers": writers,
    "idle": idle,
    "disk": disk,
    "push": push,
    "busy_push": busy_push,
    "note_page": note_page,
    "home": home,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--peer", help="The command that serves a vault over stdio. The vault's path is added to it.")
    parser.add_argument("--full", action="store_true", help="Use Postgres and Meilisearch.")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--calls", type=int, default=200, help="Of each kind.")
    parser.add_argument("--seconds", type=int, default=300, help="How long the crowd runs.")
    options = parser.parse_args()
    for name in options.only:
        print(f"\n== {name}", flush=True)
        PARTS[name].run(options)
