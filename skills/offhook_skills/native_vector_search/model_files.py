"""This module finds an embedding model's files on this machine, or downloads them once."""

import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from offhook import OptionError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
THOROUGH_MODELS = ("sentence-transformers/all-mpnet-base-v2", "intfloat/e5-small-v2")
"""These are downloaded as PyTorch weights, and converted once."""
INSTALLED_MODELS = Path(sys.prefix, "share", "offhook", "models")
DOWNLOAD_WAIT_SECONDS = 20.0

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx")
_ANSWER_SECONDS = 5
_RETRY_SECONDS = 60
_CHECK_SECONDS = 0.2


class ModelUnavailable(OptionError):
    """The model is not on this machine, and the hub has not supplied it."""

    def __init__(self, model: str, cause: str) -> None:
        super().__init__(
            f'cannot download "{model}" from the Hugging Face hub ({cause}); check the name and '
            "the network, or copy the model to a folder and set model_directory",
            "model",
        )
        self.summary = f'cannot download "{model}" from the Hugging Face hub ({cause})'


@dataclass(frozen=True)
class ModelFiles:
    """These are the two files that make up a model.

    Saving new weights makes it a different value.
    """

    tokenizer: Path
    weights: Path
    version: int


@dataclass(frozen=True)
class _Download:
    """This is one attempt to download a model, which all of a process's agents wait for."""

    outcome: Future[ModelFiles] = field(default_factory=Future)
    began: float = field(default_factory=time.monotonic)


_downloads: dict[str, _Download] = {}
_starting = threading.Lock()


def find_model(
    model: str | Path, is_required: bool, carry_on: Callable[[], None] = lambda: None
) -> ModelFiles:
    """Return the files of a folder or of a name on the hub.

    Unless the model is required, a slow download is left to finish in the background. If it is
    required, `carry_on` is called during the wait, and may raise an exception to end it.
    """
    if isinstance(model, Path):
        if files := _in_folder(model):
            return files
        missing = _WEIGHTS[-1] if (model / _TOKENIZER).is_file() else _TOKENIZER
        raise OptionError(f"{model} has no {missing}", "model_directory")
    # Once fetched, a model needs no network, and does not change under a running agent.
    if files := _in_folder(INSTALLED_MODELS / model) or _in_cache(model):
        return files
    download = _start_download(model)
    while is_required and not wait([download.outcome], _CHECK_SECONDS).done:
        carry_on()
    patience = max(download.began + DOWNLOAD_WAIT_SECONDS - time.monotonic(), 0)
    if not wait([download.outcome], patience).done:
        raise ModelUnavailable(model, f"it has taken over {DOWNLOAD_WAIT_SECONDS:g} seconds")
    if error := download.outcome.exception():
        raise ModelUnavailable(model, type(error).__name__)
    return download.outcome.result()


def install_default_model() -> None:
    """Put search's default models beside the installed packages, as the image's build does.

    A model there needs no cache, no network and no folder that can be written to.
    """
    for model in (DEFAULT_MODEL, *THOROUGH_MODELS):
        _download(model, INSTALLED_MODELS / model)


def _gather(locate: Callable[[str], Path | None]) -> ModelFiles | None:
    if (tokenizer := locate(_TOKENIZER)) and (
        weights := next(filter(None, map(locate, _WEIGHTS)), None)
    ):
        return ModelFiles(tokenizer, weights, weights.stat().st_mtime_ns)
    return None


def _in_folder(folder: Path) -> ModelFiles | None:
    return _gather(lambda name: folder / name if (folder / name).is_file() else None)


def _in_cache(model: str) -> ModelFiles | None:
    from huggingface_hub import try_to_load_from_cache

    def locate(name: str) -> Path | None:
        path = try_to_load_from_cache(model, name)
        return Path(path) if isinstance(path, str) else None

    try:
        return _in_folder(_converted(model)) if model in THOROUGH_MODELS else _gather(locate)
    except (OSError, ValueError):  # The download meets the same fault, and reports it.
        return None


def _start_download(model: str) -> _Download:
    def run(outcome: Future[ModelFiles]) -> None:
        try:
            outcome.set_result(_download(model))
        except Exception as error:
            outcome.set_exception(error)

    with _starting:
        last = _downloads.get(model)
        if not last or (last.outcome.done() and time.monotonic() > last.began + _RETRY_SECONDS):
            last = _downloads[model] = _Download()
            threading.Thread(target=run, args=[last.outcome], daemon=True).start()
        return last


def _download(model: str, folder: Path | None = None) -> ModelFiles:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    # With no network this fails at once, where a download would keep trying for half a minute.
    get_hf_file_metadata(hf_hub_url(model, _TOKENIZER), timeout=_ANSWER_SECONDS)
    if model in THOROUGH_MODELS:
        return _download_and_convert(model, folder or _converted(model))

    def locate(name: str) -> Path | None:
        try:
            return Path(hf_hub_download(model, name, local_dir=folder))
        except RemoteEntryNotFoundError:
            return None

    if files := _gather(locate):
        return files
    raise FileNotFoundError(_WEIGHTS[-1])


def _converted(model: str) -> Path:
    """Return the folder in the hub's cache for this model's conversion."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("offhook", model, "onnx-1")


def _download_and_convert(model: str, folder: Path) -> ModelFiles:
    from huggingface_hub import hf_hub_download

    from offhook_skills.native_vector_search.onnx_conversion import to_onnx

    tokenizer, config, weights = (
        Path(hf_hub_download(model, name))
        for name in (_TOKENIZER, "config.json", "model.safetensors")
    )
    contents = {_TOKENIZER: tokenizer.read_bytes(), _WEIGHTS[0]: to_onnx(weights, config)}
    (folder / _WEIGHTS[0]).parent.mkdir(parents=True, exist_ok=True)
    # Other workers may be doing the same, and none must see half of a file.
    with TemporaryDirectory(dir=folder) as scratch:
        for name, content in contents.items():
            Path(scratch, "part").write_bytes(content)
            os.replace(Path(scratch, "part"), folder / name)
    files = _in_folder(folder)
    assert files
    return files
