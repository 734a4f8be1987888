"""The published networks that Algorithm 2 learns from. Naming one imports no torch."""

from inkmend.core.pretrained import Pretrained

CLIP = Pretrained(
    "clip-vit-base-patch32/pytorch_model.bin",  # the repository's main branch has no safetensors
    "a63082132ba4f97a80bea76823f544493bffa8082296d62d71581a4feff1576f",
    hub_repo="openai/clip-vit-base-patch32",
)
DEPTH_ANYTHING = Pretrained(
    "Depth-Anything-V2-Small-hf/model.safetensors",
    "3152477ce0d8d6978d76b995120de97cb5b928701fd0f817769f59e249a16b70",
    hub_repo="depth-anything/Depth-Anything-V2-Small-hf",
)
