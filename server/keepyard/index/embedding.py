"""A sentence-embedding model, run by ONNX Runtime on this machine. Nothing about a vault leaves it."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepyard.errors import Unavailable, quoted

if TYPE_CHECKING:
    from numpy.typing import NDArray

_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_POOLING = "1_Pooling/config.json"
_TOKENS = 256
_SAMPLE = 1 << 16


def require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "numpy", "huggingface_hub"))):
        remedy = "In Keepyard's source folder, run: pip install '.[semantic]'"
        raise Unavailable("The semantic index's libraries are not installed.", remedy)


def identity(name: str) -> str:
    """What vectors are stamped with. A folder may be given another model, so each of its files is sampled too."""
    marks = [name]
    for file in (*_WEIGHTS, "tokenizer.json", _POOLING):
        with suppress(OSError), (Path(name).expanduser() / file).open("rb") as opened:
            size = os.fstat(opened.fileno()).st_size
            opened.seek(max(size - _SAMPLE, 0) // 2)
            marks.append(f"{size}:{zlib.crc32(opened.read(_SAMPLE))}")
    return " ".join(marks)


class Model:
    def __init__(self, name: str, *, download: bool) -> None:
        """`name` is a folder or a repository on the hub. Without `download`, only what is on this machine is used."""
        require_extra()
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Building must leave cores for requests, and the arena would keep the longest passage's memory for ever.
        options.intra_op_num_threads, options.enable_cpu_mem_arena = max(1, (os.cpu_count() or 1) // 4), False
        weights, tokenizer, pooling = _files(name, download)
        try:
            self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
            self._first_token = bool(pooling and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token"))
            draft = Tokenizer.from_file(tokenizer)
            draft.padding, draft.truncation = None, Truncation(max_length=_TOKENS)
            self._tokenizer = draft.compile()
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.size = len(self("a trial"))
        except Exception as error:
            # Neither library has a base class for its errors.
            raise _unusable(name, f"does not run as a sentence-embedding model ({type(error).__name__})") from error

    def __call__(self, text: str) -> "NDArray[Any]":
        """A vector of length one. Texts go singly, since a quantised model's result depends on the rest of a batch."""
        import numpy

        encoded = self._tokenizer.encode(text)
        given = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask, "token_type_ids": encoded.type_ids}
        output = self._session.run(None, {name: numpy.array([given[name]], numpy.int64) for name in self._inputs})[0][0]
        vector = output if output.ndim == 1 else output[0] if self._first_token else output.mean(axis=0)
        return numpy.asarray(vector / max(float(numpy.linalg.norm(vector)), 1e-9), numpy.float32)


def _files(name: str, download: bool) -> tuple[Path, Path, Path | None]:
    folder = Path(name).expanduser()
    sources: list[Callable[[str], Path | None]] = [lambda file: folder / file if (folder / file).is_file() else None]
    if not folder.is_dir():
        sources = [lambda file: _from_hub(name, file, False), *([lambda file: _from_hub(name, file, True)] * download)]
    for source in sources:
        if (tokenizer := source("tokenizer.json")) and (weights := next(filter(None, map(source, _WEIGHTS)), None)):
            return weights, tokenizer, source(_POOLING)
    raise _unusable(name, "was not found, or lacks tokenizer.json or an ONNX file")


def _from_hub(name: str, file: str, download: bool) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    # What it raises for a file that it cannot get depends on its HTTP library.
    with suppress(Exception):
        return Path(hf_hub_download(name, file, local_files_only=not download))
    return None


def _unusable(name: str, why: str) -> Unavailable:
    remedy = "Set KEEPYARD_SEMANTIC_MODEL to an ONNX model on the hub, or to a folder that holds one."
    return Unavailable(f"The model {quoted(Path(name).name)} {why}.", remedy)
