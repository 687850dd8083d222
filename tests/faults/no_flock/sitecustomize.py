"""With this folder on PYTHONPATH, `flock` in the data folder keeps no one out, as on a bad network file system."""

import fcntl
import os

_flock = fcntl.flock


def _useless_when_shared(file, operation):
    descriptor = file if isinstance(file, int) else file.fileno()
    if not os.readlink(f"/proc/self/fd/{descriptor}").startswith(os.path.realpath(os.environ["KEEPYARD_DATA"])):
        _flock(file, operation)


fcntl.flock = _useless_when_shared
