"""A folder of copies in which a recipe's programs run."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from keepyard.durable import private_folder
from keepyard.errors import Invalid, TooLarge, Unavailable, size_text
from keepyard.features.documents.parser_process import turn
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Services
from keepyard.sandbox.bubblewrap import Mount
from keepyard.sandbox.process import ENVIRONMENT, Finished, Limits, run_limited

_INSIDE = "/work"


@dataclass(frozen=True, slots=True)
class WorkFolder:
    services: Services
    folder: Path
    seconds: float

    def put(self, name: str, data: bytes) -> None:
        (self.folder / name).write_bytes(data)

    def run(self, command: Sequence[str], *, needs_sandbox: bool = True) -> Finished:
        """`needs_sandbox` is False only for a command that confines itself. It still gets one if there is one."""
        settings, sandbox = self.services.settings, sandbox_of(self.services)
        limits = Limits(self.seconds, int(settings.max_parse_memory), file_size=int(settings.max_attachment_size))
        program = Path(find_program(command[0]))
        if sandbox.problem() and not needs_sandbox:
            here = {"HOME": str(self.folder), "TMPDIR": str(self.folder)}
            return run_limited(["nice", str(program), *command[1:]], limits, cwd=self.folder, environment=here)
        if problem := sandbox.problem():
            raise problem.refusal("This recipe")
        mounts = [Mount(self.folder, _INSIDE, writable=True)]
        if not program.resolve().is_relative_to("/usr"):
            mounts.append(Mount(program.resolve(), str(program)))
        return sandbox.run(["nice", str(program), *command[1:]], limits, mounts=mounts, cwd=_INSIDE)

    def take(self, name: str) -> bytes | None:
        """A file that a program has made. A link could name one of the server's own."""
        try:
            descriptor = os.open(self.folder / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        except OSError:
            return None
        try:
            if not stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
                return None
            if status.st_size > (limit := self.services.settings.max_attachment_size):
                raise TooLarge(f"The output is larger than {size_text(limit)} (max_attachment_size).", "Convert less.")
            with open(descriptor, "rb", closefd=False) as file:
                return file.read()
        finally:
            os.close(descriptor)

    def require(self, program: str, done: Finished) -> None:
        if done.failure:
            said = " ".join(done.stderr.decode(errors="replace").replace(str(self.folder), _INSIDE).split())[-500:]
            message = f"{Path(program).name} {done.failure}{f': {said}' if said else '.'}"
            raise (TooLarge if done.exceeded else Invalid)(message, "Nothing was written. Check the input.")


@contextmanager
def work_folder(services: Services, seconds: float) -> Iterator[WorkFolder]:
    scratch = private_folder(services.settings.data / "tmp")
    with turn(services.settings, "recipe"), tempfile.TemporaryDirectory(prefix="recipe-", dir=scratch) as folder:
        yield WorkFolder(services, Path(folder), seconds)


def find_program(name: str, package: str | None = None) -> str:
    if found := shutil.which(name, path=ENVIRONMENT["PATH"]) or shutil.which(name):
        return os.path.abspath(found)
    remedy = f"Its operator should install it{f', on Debian with `apt install {package}`' if package else ''}."
    raise Unavailable(f"The program {Path(name).name} is not installed on the server.", remedy)
