"""DINOv2 ViT-S/14 (Oquab et al. 2024), to be used frozen.

Importing a library's copy takes as long as reading twenty images with it. A test holds the two equal.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH = 384
PATCH = 14
_DEPTH = 12
_HEADS = 6
_GRID = 37  # patches a side in training


class Tokens(NamedTuple):
    last_hidden_state: Tensor  # N x tokens x 384, under the name that transformers gives it


class _Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH, eps=1e-6), nn.LayerNorm(WIDTH, eps=1e-6)
        self.query, self.key, self.value, self.dense = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.fc1, self.fc2 = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.layer_scale1, self.layer_scale2 = (nn.Parameter(torch.empty(WIDTH)) for _ in range(2))

    def forward(self, tokens: Tensor, wanted: slice) -> Tensor:
        normed = self.norm1(tokens)
        query, key, value = (
            part.unflatten(2, (_HEADS, -1)).transpose(1, 2)
            for part in (self.query(normed[:, wanted]), self.key(normed), self.value(normed))
        )
        # Written out, because the fused kernels on CUDA do not heed the switch that turns TF32 off.
        attended = ((query * (WIDTH // _HEADS) ** -0.5) @ key.mT).softmax(3) @ value
        tokens = tokens[:, wanted].addcmul(self.layer_scale1, self.dense(attended.transpose(1, 2).flatten(2)))
        return tokens.addcmul(self.layer_scale2, self.fc2(F.gelu(self.fc1(self.norm2(tokens)))))


class Dinov2(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.projection = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.cls_token = nn.Parameter(torch.empty(1, 1, WIDTH))
        self.position_embeddings = nn.Parameter(torch.empty(1, 1 + _GRID**2, WIDTH))
        self.layer = nn.ModuleList(_Block() for _ in range(_DEPTH))
        self.layernorm = nn.LayerNorm(WIDTH, eps=1e-6)

    def forward(self, images: Tensor, wanted: slice = slice(None)) -> Tokens:
        """Standardised RGB to the `wanted` of its tokens, which are the class token and then the patches."""
        patches = self.projection(images)
        grid = self.position_embeddings[:, 1:].unflatten(1, (_GRID, _GRID)).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(grid, patches.shape[2:], mode="bicubic")
        first = (self.cls_token + self.position_embeddings[:, :1]).expand(len(images), -1, -1)
        tokens = torch.cat([first, patches.flatten(2).mT], 1)
        for depth, block in enumerate(self.layer, 1):
            tokens = block(tokens, wanted if depth == _DEPTH else slice(None))
        return Tokens(self.layernorm(tokens))


def renamed(published: dict[str, Tensor]) -> dict[str, Tensor]:
    """The published weights under this module's names. The mask token serves only in training."""
    wrappers = {"embeddings", "patch_embeddings", "encoder", "attention", "output", "mlp", "lambda1"}
    return {
        ".".join(word for word in key.split(".") if word not in wrappers): value
        for key, value in published.items()
        if key != "embeddings.mask_token"
    }
