"""The blocks of SSGR's U-Net. Parameter names are those of SDM (Wang et al., 2022), which it extends."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.datasets.classes import Class
from inkmend.methods.networks.layers import Resample, resampled, same_conv, zeroed
from inkmend.methods.ssgr.presets import Architecture

_TOKENS_AN_ATTRIBUTE = 4


class PixelNorm(nn.LayerNorm):
    """Normalises each pixel's channels. Unlike group norm, it acts alike on a crop and on the whole."""

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def norm(plan: Architecture, width: int, affine: bool = True) -> nn.Module:
    return (
        PixelNorm(width, elementwise_affine=affine) if plan.framed else nn.GroupNorm(32, width, affine=affine)
    )


@dataclass
class Steering:
    """The conditions of one pass, shrunk once for each size of feature map."""

    semantic: Tensor
    fused: Tensor | None  # Eq. 15's features and the sketch's own; None in a network without the fusion
    _sized: dict[torch.Size, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def at(self, size: torch.Size) -> tuple[Tensor, Tensor]:
        """M, and M with the fused features, which are averaged so that thin lines survive."""
        if size not in self._sized:
            semantic = F.interpolate(self.semantic, size)
            if self.fused is None:
                self._sized[size] = semantic, semantic
            else:
                fused = F.avg_pool2d(self.fused, self.fused.shape[2] // size[0])
                self._sized[size] = semantic, torch.cat([semantic, fused], 1)
        return self._sized[size]


class Fusion(nn.Module):
    """Eq. 13-15: the sketch's features attend to the attribute's tokens, which then gate them.

    An attribute selects several tokens, since a softmax over one key would be constant. The sketch's features
    are returned beside the gated ones, so that they stay visible when the gate closes.
    """

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        width = plan.sketch_width
        self.features = nn.Sequential(
            nn.PixelUnshuffle(plan.fold), same_conv(plan.fold**2, width), nn.SiLU(), same_conv(width, width)
        )
        # The last row means "no attribute".
        self.tokens = nn.Parameter(torch.randn(plan.attributes + 1, _TOKENS_AN_ATTRIBUTE, width))
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.gate = same_conv(width, width, plan.steering_side)

    def forward(self, sketch: Tensor, attribute: Tensor) -> Tensor:
        features = self.features(sketch).contiguous(memory_format=torch.channels_last)
        tokens = self.tokens[attribute]
        queries = self.query(features.flatten(2).mT)
        weights = (self.key(tokens) @ queries.mT / queries.shape[2] ** 0.5).softmax(1)
        attended = (weights.mT @ self.value(tokens)).mT.unflatten(2, features.shape[2:])
        return torch.cat([self.gate(attended).sigmoid() * features, features], 1)


class SSAN(nn.Module):
    """Eq. 7: normalise, modulate by the semantic map, then by the map, the sketch and the attribute together.

    Each scale is 1 + gamma and the second modulation starts at nothing, so the block starts as SDM's.
    """

    def __init__(self, plan: Architecture, width: int) -> None:
        super().__init__()
        hidden, side = plan.steering_width, plan.steering_side
        self.norm = norm(plan, width, affine=False)
        self.mlp_shared = nn.Sequential(same_conv(len(Class), hidden, side), nn.ReLU())
        self.mlp_gamma, self.mlp_beta = (same_conv(hidden, width, side) for _ in range(2))
        self.second_shared = None
        if plan.sketch_width:
            inputs = len(Class) + 2 * plan.sketch_width
            self.second_shared = nn.Sequential(same_conv(inputs, hidden, side), nn.ReLU())
            self.second_gamma, self.second_beta = (zeroed(same_conv(hidden, width, side)) for _ in range(2))

    def forward(self, features: Tensor, steering: Steering) -> Tensor:
        semantic, everything = steering.at(features.shape[2:])
        hidden = self.mlp_shared(semantic)
        features = torch.addcmul(self.mlp_beta(hidden), self.norm(features), 1 + self.mlp_gamma(hidden))
        if self.second_shared is None:
            return features
        hidden = self.second_shared(everything)
        return torch.addcmul(self.second_beta(hidden), features, 1 + self.second_gamma(hidden))


class _TimedBlock(nn.Module):
    """What the encoder's and the decoder's residual blocks have in common."""

    def __init__(self, plan: Architecture, inputs: int, outputs: int, resample: Resample) -> None:
        super().__init__()
        self.resample = resample
        self.emb_layers = nn.Sequential(nn.SiLU(), nn.Linear(4 * plan.widths[0], 2 * outputs))
        self.skip_connection = nn.Identity() if inputs == outputs else nn.Conv2d(inputs, outputs, 1)

    def timed(self, features: Tensor, time: Tensor) -> Tensor:
        """Eq. 6."""
        scale, shift = self.emb_layers(time)[:, :, None, None].chunk(2, 1)
        return torch.addcmul(shift, features, 1 + scale)

    def skipped(self, features: Tensor) -> Tensor:
        return self.skip_connection(resampled(features, self.resample))


class EncoderBlock(_TimedBlock):
    def __init__(self, plan: Architecture, inputs: int, outputs: int, resample: Resample = None) -> None:
        super().__init__(plan, inputs, outputs, resample)
        self.in_layers = nn.Sequential(norm(plan, inputs), nn.SiLU(), same_conv(inputs, outputs))
        self.out_layers = nn.Sequential(
            norm(plan, outputs), nn.SiLU(), nn.Identity(), zeroed(same_conv(outputs, outputs))
        )

    def forward(self, features: Tensor, time: Tensor, steering: Steering) -> Tensor:
        hidden = self.in_layers[2](resampled(self.in_layers[:2](features), self.resample))
        return self.skipped(features) + self.out_layers[1:](self.timed(self.out_layers[0](hidden), time))


class DecoderBlock(_TimedBlock):
    def __init__(self, plan: Architecture, inputs: int, outputs: int, resample: Resample = None) -> None:
        super().__init__(plan, inputs, outputs, resample)
        self.in_norm = norm(plan, inputs) if plan.lean else SSAN(plan, inputs)
        self.out_norm = SSAN(plan, outputs)
        self.in_layers = nn.Sequential(nn.SiLU(), same_conv(inputs, outputs))
        self.out_layers = nn.Sequential(nn.SiLU(), nn.Identity(), zeroed(same_conv(outputs, outputs)))

    def forward(self, features: Tensor, time: Tensor, steering: Steering) -> Tensor:
        hidden = (
            self.in_norm(features, steering) if isinstance(self.in_norm, SSAN) else self.in_norm(features)
        )
        hidden = self.in_layers[1](resampled(self.in_layers[0](hidden), self.resample))
        return self.skipped(features) + self.out_layers(self.timed(self.out_norm(hidden, steering), time))


class Resampler(nn.Module):
    """Stands for a resampling block in a lean network."""

    def __init__(self, resample: Resample) -> None:
        super().__init__()
        self.resample = resample

    def forward(self, features: Tensor, time: Tensor, steering: Steering) -> Tensor:
        return resampled(features, self.resample)


class Attention(nn.Module):
    def __init__(self, plan: Architecture, width: int) -> None:
        super().__init__()
        self.heads = max(width // 64, 1)
        self.norm = norm(plan, width)
        self.qkv = nn.Conv1d(width, 3 * width, 1)
        self.proj_out = zeroed(nn.Conv1d(width, width, 1))

    def forward(self, features: Tensor, time: Tensor, steering: Steering) -> Tensor:
        qkv = self.qkv(self.norm(features).flatten(2)).unflatten(1, (self.heads, 3, -1)).mT.contiguous()
        attended = F.scaled_dot_product_attention(*qkv.unbind(2)).mT.flatten(1, 2)
        return features + self.proj_out(attended).view_as(features)
