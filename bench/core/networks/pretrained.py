"""Pretrained parts: where each comes from, and the one way to get it onto this machine."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from inkmend.core.errors import WeightsUnavailable
from inkmend.core.outputs import atomic
from inkmend.core.progress import note

FOLDER_VARIABLE = "INKMEND_WEIGHTS"
_TIMEOUT_S = 15
_CHUNK_BYTES = 1 << 16  # pooch flushes after every chunk, and its own are 1 KB
_offline: ContextVar[bool] = ContextVar("offline", default=False)
_intact: set[tuple[object, ...]] = set()  # files that have been hashed, as they were then


@dataclass(frozen=True)
class Pretrained:
    """One file as its publisher released it."""

    name: str  # its path under the folder that INKMEND_WEIGHTS names
    checksum: str  # or the leading digits, where the publisher gives no more
    hub_repo: str | None = None  # on Hugging Face, where the file is the last part of `name`
    revision: str | None = None  # the commit there that holds the file
    url: str | None = None
    algorithm: Literal["SHA-256", "MD5"] = "SHA-256"
    optional: bool = False  # `bench weights` takes it only with --all
    terms: str = ""  # where they restrict its use

    @property
    def source(self) -> str:
        file = f"{self.revision}/{Path(self.name).name}"
        return self.url or f"https://huggingface.co/{self.hub_repo}/resolve/{file}"


@contextmanager
def offline(enabled: bool = True) -> Iterator[None]:
    """Within the block, use only the files that are already on this machine."""
    token = _offline.set(enabled or _offline.get())
    try:
        yield
    finally:
        _offline.reset(token)


def is_offline() -> bool:
    return _offline.get()


def downloader(progress: bool) -> Any:
    """pooch's, which gives up on a silent server."""
    import pooch

    return pooch.HTTPDownloader(progressbar=progress, chunk_size=_CHUNK_BYTES, timeout=_TIMEOUT_S)


def fetch(part: Pretrained) -> Path:
    """The verified file: from the user's folder, the cache, or else its publisher."""
    if part.terms:
        note(f"{part.name} is {part.terms}.")
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder and Path(folder, part.name).is_file():
        path = Path(folder, part.name)
    else:
        path = _from_hub(part, part.hub_repo) if part.hub_repo else _from_url(part)
    if not is_intact(path, part):
        raise WeightsUnavailable(
            f"{path} is cut off or is not the published file (wrong {part.algorithm}); "
            f"replace it with {part.source}"
        )
    return path


def _from_hub(part: Pretrained, repo: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    filename = Path(part.name).name
    if isinstance(cached := try_to_load_from_cache(repo, filename, revision=part.revision), str):
        return Path(cached)
    # The same file may have been fetched with another commit, as the head of the branch.
    if isinstance(cached := try_to_load_from_cache(repo, filename), str) and is_intact(Path(cached), part):
        return Path(cached)
    _require_network(part)
    try:
        return Path(hf_hub_download(repo, filename, revision=part.revision))
    except Exception as error:  # the client's HTTP library, and so its errors, differ between releases
        raise _unavailable(part, f"could not be downloaded ({type(error).__name__})") from error


def _from_url(part: Pretrained) -> Path:
    import pooch

    cached = Path(pooch.os_cache("inkmend"), part.name)
    if cached.is_file():
        return cached
    _require_network(part)
    try:
        with atomic(cached) as partial:
            downloader(progress=True)(part.source, str(partial), None)
            if not is_intact(partial, part):
                raise _unavailable(part, "arrived with the wrong checksum")
    except OSError as error:
        raise _unavailable(part, f"could not be downloaded ({type(error).__name__})") from error
    return cached


def _require_network(part: Pretrained) -> None:
    if is_offline():
        command = "bench weights fetch --all" if part.optional else "bench weights fetch"
        raise _unavailable(part, f"is not cached (`{command}` downloads it; --offline does not)")


def is_intact(path: Path, part: Pretrained) -> bool:
    """A process hashes a file once, unless it changes. VGG-16 alone is 550 MB."""
    status = path.stat()
    seen = (part, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns)
    if seen not in _intact:
        with path.open("rb") as file:
            found = hashlib.file_digest(file, part.algorithm.replace("-", "").lower()).hexdigest()
        if found.startswith(part.checksum):
            _intact.add(seen)
    return seen in _intact


def _unavailable(part: Pretrained, why: str) -> WeightsUnavailable:
    return WeightsUnavailable(f"{part.name} {why}; save {part.source} as ${FOLDER_VARIABLE}/{part.name}")


VGG16 = Pretrained(
    "vgg16.tv_in1k/model.safetensors",
    "57b026918159a6bf9faf8405c3a551903768e7138989d9c6224a14227203fad8",
    hub_repo="timm/vgg16.tv_in1k",
    revision="b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
)
RESNET50 = Pretrained(
    "resnet50.a1_in1k/model.safetensors",
    "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    hub_repo="timm/resnet50.a1_in1k",
    revision="767268603ca0cb0bfe326fa87277f19c419566ef",
)
DINOV2 = Pretrained(
    "dinov2-small/model.safetensors",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    hub_repo="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
)
# TensorFlow's weights as a plain state dict. torch-fidelity releases the same file under another name.
INCEPTION = Pretrained(
    "pt_inception-2015-12-05-6726825d.pth",
    "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2",
    url="https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/"
    "pt_inception-2015-12-05-6726825d.pth",
)
INCEPTION_TV = Pretrained(
    "inception_v3.tv_in1k/model.safetensors",
    "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    hub_repo="timm/inception_v3.tv_in1k",
    revision="393d84cc85c467d8fbc0dc81a65c04e87a32572c",
)
ALEXNET = Pretrained(
    "alexnet-owt-7be5be79.pth",
    "7be5be791159472b1fbf3c69796f7cb30dca7ad8466c2df70058c37116cdee02",
    url="https://download.pytorch.org/models/alexnet-owt-7be5be79.pth",
)
CLIP = Pretrained(
    "clip-vit-base-patch32/pytorch_model.bin",  # the repository's main branch has no safetensors
    "a63082132ba4f97a80bea76823f544493bffa8082296d62d71581a4feff1576f",
    hub_repo="openai/clip-vit-base-patch32",
    revision="3d74acf9a28c67741b2f4f2ea7635f0aaf6f0268",
    optional=True,
)
DEPTH_ANYTHING = Pretrained(
    "Depth-Anything-V2-Small-hf/model.safetensors",
    "3152477ce0d8d6978d76b995120de97cb5b928701fd0f817769f59e249a16b70",
    hub_repo="depth-anything/Depth-Anything-V2-Small-hf",
    revision="5426e4f0f36572d16453bbda7a8389317b1bef99",
    optional=True,
)
SAM2 = Pretrained(
    "sam2.1-hiera-tiny/model.safetensors",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    hub_repo="facebook/sam2.1-hiera-tiny",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
    optional=True,
)
# The authors' networks as IOPaint converted them: a TorchScript file, and a bare state dict.
BIG_LAMA = Pretrained(
    "big-lama.pt",
    "e3aa4aaa15225a33ec84f9f4bc47e500",
    url="https://github.com/Sanster/models/releases/download/add_big_lama/big-lama.pt",
    algorithm="MD5",
    optional=True,
)
MAT_PLACES = Pretrained(
    "Places_512_FullData_G.pth",
    "8ca927835fa3f5e21d65ffcb165377ed",
    url="https://github.com/Sanster/models/releases/download/add_mat/Places_512_FullData_G.pth",
    algorithm="MD5",
    optional=True,
    terms="for non-commercial research only",
)
