"""A real PgBouncer in transaction mode, in front of a `Postgres`."""

import shutil
import subprocess
from contextlib import contextmanager

from support.programs import eventually, need


@contextmanager
def pooled(postgres, url):
    """Yields the URL of the same database through the pooler, which shares three connections among all its clients."""
    program, folder = shutil.which("pgbouncer", path="/usr/sbin") or need("pgbouncer"), postgres.folder
    config = folder / "pgbouncer.ini"
    config.write_text(
        f"[databases]\n* = host={folder} user=postgres\n"
        f"[pgbouncer]\nunix_socket_dir = {folder}\nlisten_port = 6432\nauth_type = any\n"
        "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "--quiet", config], cwd=folder, **postgres.owner) as process:
        try:
            eventually((folder / ".s.PGSQL.6432").exists)
            yield f"{url}&port=6432"
        finally:
            process.terminate()
