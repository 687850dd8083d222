"""Chooses a document's parser. Run as a program, it parses standard input, which is how untrusted files are read."""

import json
import sys
from importlib import import_module

from keepyard.errors import Invalid, KeepyardError, TooLarge
from keepyard.formats.documents.model import Bounds, Document

STARTED, REFUSED = b"+", b"!"
"""The program's first byte, before it reads anything; and its second, ahead of an error in place of a document."""

_MODULES = {"pdf": "pdf", "image": "pictures", "xml": "markup", "html": "markup"}
_MODULES |= dict.fromkeys(("docx", "pptx", "xlsx"), "office") | dict.fromkeys(("text", "csv", "json"), "plain")


def too_much_memory() -> TooLarge:
    return TooLarge("The file needs more memory to read than the limit max_parse_memory.", "Divide it.")


def parse(kind: str, data: bytes, bounds: Bounds) -> Document:
    if not data:
        raise Invalid("The file is empty.", "Check that it was saved, and sent, whole.")
    read = getattr(import_module(f"keepyard.formats.documents.{_MODULES[kind]}"), f"read_{kind}")
    document = Document(kind)
    try:
        document.fill(read(data, document, bounds), bounds.text)
    except (KeepyardError, ImportError):
        raise
    except MemoryError:
        raise too_much_memory() from None
    except RecursionError:
        raise Invalid("The file is nested too deeply.", "Flatten it.") from None
    except Exception:
        name = "an image" if kind == "image" else kind.upper()
        raise Invalid(
            f"The file is corrupt, or is not {name} as its name says.", "Open it and save it again."
        ) from None
    if not any(part.text.strip() for part in document.parts):
        document.warnings.append("It holds no text.")
    return document


def refusal(error: KeepyardError) -> bytes:
    return REFUSED + json.dumps([error.code, error.message, error.remedy]).encode()


def answer_in(reply: bytes) -> Document:
    """The document that the program wrote, or else its refusal, raised."""
    if reply.startswith(REFUSED):
        code, message, remedy = json.loads(reply[1:])
        raise (TooLarge if code == TooLarge.code else Invalid)(str(message)[:500], str(remedy)[:500])
    return Document.load(reply)


if __name__ == "__main__":
    output = sys.stdout.buffer
    output.write(STARTED)
    output.flush()
    try:
        output.write(parse(sys.argv[1], sys.stdin.buffer.read(), Bounds(*map(int, sys.argv[2:]))).dump())
    except KeepyardError as error:
        output.write(refusal(error))
