"""From what a user named to an object that follows `Method`, in the process that will call it."""

import inspect
import pkgutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput, InkmendError
from inkmend.core.references import option_value
from inkmend.core.user_files import UserFile, describe_error
from inkmend.methods.interface import Method, Problem, Provenance, Track
from inkmend.methods.specs import Spec


class Function:
    """`function(image, hole)` as a method."""

    tracks = (Track.INPAINT,)

    def __init__(self, function: Callable[[Image, Hole], Image]) -> None:
        self.function, self.device_name = function, getattr(function, "device_name", None)

    def restore(self, problems: Sequence[Problem]) -> list[Image]:
        return [self.function(problem.damaged, problem.hole) for problem in problems]


def load_user_method(
    spec: Spec, device: Callable[[], str]
) -> tuple[Method, tuple[Track, ...], Provenance | None]:
    """The method, the tracks that it declares, and what is known of a network's weights."""
    try:
        found = _find(spec)
        if _is_network(spec, found):
            from inkmend.methods.user_network import load_network

            network, card = load_network(spec, found, device())
            return network, network.tracks, card
        arguments = {key: option_value(value) for key, value in spec.options.items()}
        target: Any = found(**arguments) if inspect.isclass(found) else found
    except InkmendError:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {spec.name}: {describe_error(error)}") from error
    if not hasattr(target, "restore") and not callable(target):
        raise BadInput(f"{spec.name} is not a function, an nn.Module or a class with a `restore` method")
    method = target if hasattr(target, "restore") else Function(target)
    declared = getattr(method, "tracks", Function.tracks)
    if not declared or not set(declared) <= set(Track):
        raise BadInput(f"{spec.name} declares the tracks {declared!r}; give a list from: {', '.join(Track)}")
    return method, tuple(map(Track, declared)), None


def _is_network(spec: Spec, found: Any) -> bool:
    """A module or its class; or, since it is given weights or options, a function that builds one."""
    if spec.weights or (spec.options and not inspect.isclass(found)):
        return True
    if "torch" not in sys.modules or hasattr(found, "restore"):
        return False
    from torch import nn

    from inkmend.methods.user_network import Network

    return issubclass(found if inspect.isclass(found) else type(found), nn.Module | Network)


def _find(spec: Spec) -> Any:
    if spec.entry:
        return pkgutil.resolve_name(spec.entry.target)
    if spec.file is None:
        return spec.given
    file = UserFile(spec.file)
    file.install()  # for good, since the process is its own
    return file.get(spec.attribute)
