"""SSGR's U-Net, reconstructed from the paper's text; its authors released no code or weights.

The encoder sees the noisy image and the step. The decoder is steered by the semantic map, the sketch and the
attribute through SSAN. With `sketch_width` 0 it is SDM's network exactly.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from inkmend.methods.guidance.attributes import STYLE_FEATURES
from inkmend.methods.networks.frame import CONTEXT_CHANNELS
from inkmend.methods.networks.layers import same_conv, zeroed
from inkmend.methods.ssgr.blocks import (
    Attention,
    DecoderBlock,
    EncoderBlock,
    Fusion,
    Resampler,
    Steering,
    norm,
)
from inkmend.methods.ssgr.conditions import Conditions
from inkmend.methods.ssgr.presets import Architecture


class Blocks(nn.ModuleList):
    def forward(self, features: Tensor, time: Tensor, steering: Steering) -> Tensor:
        for block in self:
            features = block(features, time, steering)
        return features


class UNet(nn.Module):
    style_centres: Tensor  # each attribute's centre among the style features

    def __init__(self, plan: Architecture) -> None:
        super().__init__()
        self.plan = plan
        width, area = plan.widths[0], plan.fold**2
        inputs = 3 + (CONTEXT_CHANNELS + 2 if plan.framed else 0)
        self.time_embed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.SiLU(), nn.Linear(4 * width, 4 * width)
        )
        self.fusion = Fusion(plan) if plan.sketch_width else None
        if plan.sketch_width:  # the attributes mean nothing without the clusters that they number
            self.register_buffer("style_centres", torch.zeros(plan.attributes, STYLE_FEATURES))

        def attention(level: int) -> list[nn.Module]:
            return [Attention(plan, plan.widths[level])] if level in plan.attention_levels else []

        self.input_blocks = nn.ModuleList([nn.Sequential(same_conv(inputs * area, width))])
        skips = [width]
        for level, outputs in enumerate(plan.widths):
            for _ in range(plan.blocks):
                self.input_blocks.append(Blocks([EncoderBlock(plan, width, outputs), *attention(level)]))
                width = outputs
                skips.append(width)
            if level < len(plan.widths) - 1:
                down = Resampler("down") if plan.lean else EncoderBlock(plan, width, width, "down")
                self.input_blocks.append(Blocks([down]))
                skips.append(width)

        self.middle_block = Blocks(
            [DecoderBlock(plan, width, width), Attention(plan, width), DecoderBlock(plan, width, width)]
        )

        self.output_blocks = nn.ModuleList()
        for level, outputs in reversed(list(enumerate(plan.widths))):
            for _ in range(plan.blocks + 1):
                stage = Blocks([DecoderBlock(plan, width + skips.pop(), outputs), *attention(level)])
                self.output_blocks.append(stage)
                width = outputs
            if level:
                stage.append(Resampler("up") if plan.lean else DecoderBlock(plan, width, width, "up"))

        # A norm on each pixel would discard how strong the ink is, just before it is drawn.
        last = [nn.Identity(), nn.Identity()] if plan.framed else [norm(plan, width), nn.SiLU()]
        self.out = nn.Sequential(*last, zeroed(same_conv(width, 6 * area)))

    def steer(self, conditions: Conditions) -> Steering:
        """All that follows from the conditions alone, to be computed once for every step of a sample."""
        fused = None if self.fusion is None else self.fusion(conditions.sketch, conditions.attribute)
        return Steering(conditions.semantic, fused)

    def forward(self, inputs: Tensor, t: Tensor, steering: Steering) -> Tensor:
        """The prediction, then the variance, three channels each. Sides are multiples of `multiple`."""
        half = self.plan.widths[0] // 2
        angles = t[:, None] * torch.exp(-math.log(10_000) * torch.arange(half, device=t.device) / half)
        time = self.time_embed(torch.cat([angles.cos(), angles.sin()], 1))

        inputs = F.pixel_unshuffle(inputs, self.plan.fold).contiguous(memory_format=torch.channels_last)
        stem, *encoder = self.input_blocks
        skips = [stem(inputs)]
        for stage in encoder:
            skips.append(stage(skips[-1], time, steering))
        features = self.middle_block(skips[-1], time, steering)
        for stage in self.output_blocks:
            features = stage(torch.cat([features, skips.pop()], 1), time, steering)
        return F.pixel_shuffle(self.out(features), self.plan.fold).float()
