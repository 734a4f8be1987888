"""A user's network in the frame of our compact ones, so that its training too starts at the smooth fill."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from inkmend.methods.networks.frame import Frame

_SPAN = 8  # the network's range of values covers so many times the local contrast
_FIRST_DEVIATION = 0.1  # of the local contrast: the most that an untrained network adds to the fill
_GAIN_SPEED = 10  # Adam moves a weight by about the learning rate a step, which is too slow for a logarithm


class SmoothStart(nn.Module):
    """The network sees the brushwork, as a picture on mid-grey, and what it draws is added to the fill.

    `call(network, images, hole)` runs it in its own conventions, with RGB on 0..1 in and out.
    """

    def __init__(self, network: nn.Module, call: Callable[[nn.Module, Tensor, Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self._call = network, call
        self.offset = nn.Parameter(torch.zeros(3, 1, 1), requires_grad=False)
        self.log_gain = nn.Parameter(torch.zeros(()))

    def forward(self, images: Tensor, hole: Tensor) -> Tensor:
        frame = Frame.around(images, hole)
        return frame.decode((self._drawn(frame) - self.offset) * (_GAIN_SPEED * self.log_gain).exp())

    def _drawn(self, frame: Frame) -> Tensor:
        brushwork = (0.5 + frame.detail.float() / _SPAN).clamp(0, 1)
        return _SPAN * self._call(self.network, brushwork, frame.hole)

    @torch.no_grad()
    def calibrate(self, images: Tensor, hole: Tensor) -> None:
        """Ours start with a last layer of zeros. Here the first output is centred, and made faint."""
        drawn = self._drawn(Frame.around(images, hole)).transpose(0, 1)[:, hole[:, 0] > 0]
        self.offset.copy_(drawn.mean(1).view(3, 1, 1))
        deviation = drawn.var(1, correction=0).mean().sqrt()
        self.log_gain.copy_((_FIRST_DEVIATION / deviation).clamp(max=1).log() / _GAIN_SPEED)
