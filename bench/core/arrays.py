"""The array conventions of the public interface, stated once."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""RGB, height x width x 3, 0..255."""

Hole: TypeAlias = NDArray[np.bool_]
"""Height x width, true where the paint is lost."""

Labels: TypeAlias = NDArray[np.uint8]
"""Height x width class ids (see `inkmend.datasets.classes`); 255 where the class is not known."""

Floats: TypeAlias = NDArray[np.float32]
