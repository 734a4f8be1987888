"""A user's metric: a function or a `torchmetrics.Metric`, from `FILE.py:NAME` or from Python."""

import ast
import copy
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from inkmend.core.arrays import Hole, Image
from inkmend.core.errors import BadInput
from inkmend.core.hashing import digest
from inkmend.core.references import parse_reference
from inkmend.core.user_files import UserFile, describe_error
from inkmend.metrics.catalog import METRICS, MetricInfo, resolve
from inkmend.metrics.family import Measurement, PlainFamily

_DIRECTIONS = {"higher": True, "lower": False, None: None}
_HOW_TO_LABEL = 'LABEL=FILE.py:NAME, or {"LABEL": metric} in Python'
_PROBE_SIDE = 256


def select(asked: Iterable[Any]) -> list["str | UserMetric"]:
    """Each metric once, in the order given: ours by the catalogue's name, and a user's loaded."""
    selected: dict[str, str | UserMetric] = {}
    for each in asked:
        for label, given in each.items() if isinstance(each, Mapping) else [(None, each)]:
            metric = _selected(label, given)
            name = metric if isinstance(metric, str) else metric.info.name
            if selected.setdefault(name, metric) != metric:
                raise BadInput(f"two metrics are called {name}; give one a label: {_HOW_TO_LABEL}")
    return list(selected.values())


def _selected(label: str | None, given: Any) -> "str | UserMetric":
    if isinstance(given, UserMetric):
        return given
    if not isinstance(given, str):
        return UserMetric(str(label or getattr(given, "__name__", type(given).__name__)), given, None)
    reference = parse_reference(given)
    label, direction = label or reference.label, reference.options.get("better")
    if reference.weights is not None or reference.options.keys() - {"better"}:
        raise BadInput(f"{given}: a metric takes no weights, and no option but +better=")
    if direction not in _DIRECTIONS:
        raise BadInput(f"{given} names no direction; write +better=higher or +better=lower")
    better = _DIRECTIONS[direction]
    if reference.names_a_file:
        file, attribute = reference.file_and_name("metric")
        return UserMetric(str(label or f"{file.name}:{attribute}"), (file.absolute(), attribute), better)
    (name,) = resolve([reference.target])
    if label or better is not None:
        raise BadInput(
            f"{name} is built in, and keeps its name and direction; `bench report` renames columns"
        )
    return name


class UserMetric(PlainFamily):
    """Its definition is a hash of its own code and of its values on fixed images.

    Those values show a change in what it imports, reads or was constructed with. The hash decides only which
    runs may be compared: a run scores with it afresh, whatever is stored.
    """

    def __init__(self, name: str, source: tuple[Path, str] | Any, better: bool | None) -> None:
        if name.lower() in METRICS:
            raise BadInput(f"{name} is the name of a built-in metric; give yours a label: {_HOW_TO_LABEL}")
        self._name, self._source, self._better = name, source, better
        with redirect_stdout(sys.stderr):  # stdout is for the tables
            file = UserFile(source[0]) if isinstance(source, tuple) else None
            self._installed: Callable[[], Any] = file.installed if file else nullcontext
            with self._installed():
                target = file.get(source[1]) if file else source
                self._function, declared = self._adapted(target)
                code = _code(target)
        if declared not in (True, False, None):
            raise BadInput(f"the metric {name} has higher_is_better = {declared!r}; give True or False")
        self._probe = self._probed()
        definition = f"a user's metric, {digest(code, self._probe)[:10]}"
        better = declared if better is None else better
        self.info = MetricInfo(name, name, definition, __name__, higher_is_better=better, bounds=(None, None))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserMetric) and self.info == other.info

    def __reduce__(self) -> tuple[Callable[..., "UserMetric"], tuple[object, ...]]:
        return _on_worker, (self._name, self._source, self._better, self._probe, self.info.definition)

    def measure(self, prepared: Image, restored: Image, hole: Hole | None) -> Measurement:
        lost = np.zeros(restored.shape[:2], bool) if hole is None else hole.copy()
        try:
            with redirect_stdout(sys.stderr), self._installed():
                value = self._function(restored.copy(), prepared.copy(), lost)
        except (Exception, SystemExit) as error:
            case = f"a {lost.shape[1]}x{lost.shape[0]} image"
            if hole is None:
                case += " with no hole (see --masks)"
            raise BadInput(f"the metric {self._name}, on {case}, raised {describe_error(error)}") from error
        return Measurement({self._name: self._number(value)})

    def _adapted(self, target: Any) -> tuple[Callable[[Image, Image, Hole], Any], Any]:
        """As a function of the restoration, the original and the hole; and its declared direction."""
        torchmetrics = sys.modules.get("torchmetrics")  # the user has imported it, if this is one
        try:
            metric: Any = target() if inspect.isclass(target) else target
            if torchmetrics and isinstance(metric, torchmetrics.Metric):
                return _from_torchmetrics(self._name, copy.deepcopy(metric)), metric.higher_is_better
            call = _with_arguments(self._name, metric)
        except BadInput:
            raise
        except Exception as error:
            raise BadInput(
                f"the metric {self._name} cannot be used: {describe_error(error)}; give a function of "
                "(restored, original, hole), or a torchmetrics.Metric that is already constructed"
            ) from error
        return call, getattr(metric, "higher_is_better", None)

    def _number(self, value: Any) -> float:
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            value = value.detach().cpu().double().numpy()
        if isinstance(value, int | float | np.generic | np.ndarray):
            array = np.asarray(value)
            if array.size == 1 and array.dtype.kind in "biuf":
                return float(array.item())
            given = f"a {array.dtype} array of shape {array.shape}"
        else:
            given = "None" if value is None else f"a {type(value).__name__}"
        raise BadInput(f"the metric {self._name} returned {given}; return one real number for an image")

    def _probed(self) -> list[str | None]:
        """To four digits, which another processor's rounding seldom reaches."""
        values: list[str | None] = []
        for error in (120, 12, 12):
            try:
                values.append(f"{self.measure(*_probe_case(error)).values[self._name]:.4g}")
            except BadInput:  # it may need the data set's size; if it fails there too, the run says so
                values.append(None)
        if values[-1] != values[-2]:
            raise BadInput(
                f"the metric {self._name} gave one image {values[-2]} and then {values[-1]}; "
                "seed it, and keep no state between calls"
            )
        return values


def _on_worker(
    name: str, source: Any, better: bool | None, probe: list[str | None], definition: str
) -> UserMetric:
    from_file = isinstance(source, tuple)  # the code of an object may not be in any file here
    if from_file and not source[0].is_file():
        raise BadInput(f"it has no {source[0]}; give every machine the same files, at the same paths")
    metric = UserMetric(name, source, better)
    if metric._probe != probe or (from_file and metric.info.definition != definition):
        raise BadInput(f"its metric {name} is not the client's; give every machine the same files")
    return metric


def _with_arguments(name: str, function: Callable[..., Any]) -> Callable[[Any, Any, Any], Any]:
    """`function`, given as many of the restoration, the original and the hole as it requires or names."""
    parameters = inspect.signature(function).parameters
    positional = [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(p.default is p.empty for p in positional)
    if required > 3 or "real" in parameters:  # `real` is how torchmetrics' FID and KID tell two sets apart
        raise BadInput(
            f"the metric {name} takes ({', '.join(parameters)}); it must take (restored, original, hole)"
        )
    if "hole" in parameters and required < 3 and parameters["hole"].kind != inspect.Parameter.POSITIONAL_ONLY:
        count = min(len([p for p in positional if p.name != "hole"]), 2)
        return lambda *arguments: function(*arguments[:count], hole=arguments[2])
    count = max(required, min(len(positional), 2)) or 3
    return lambda *arguments: function(*arguments[:count])


def _from_torchmetrics(name: str, metric: Any) -> Callable[[Image, Image, Hole], Any]:
    from inkmend.core.networks.tensors import image_batch, plane_batch
    from inkmend.metrics.network import full_precision

    update = _with_arguments(name, metric.eval().update)
    # A range other than the one that the metric was built for would give a wrong score, not an error.
    low, peak = 0.0, getattr(metric, "data_range", None)
    if getattr(metric, "normalize", None) is False and "Perceptual" in type(metric).__name__:
        low, peak = -1.0, 2.0
    elif isinstance(peak, tuple):
        low, peak = peak[0], peak[1] - peak[0]
    elif clamp := getattr(metric, "clamping_fn", None):  # PSNR keeps a range's ends only here
        low = clamp.keywords["min"]
    span = 1.0 if peak is None else float(peak)

    def value(restored: Image, original: Image, hole: Hole) -> Any:
        first, second = (
            image_batch([each], metric.device).contiguous() * span + low for each in (restored, original)
        )
        metric.reset()
        with full_precision(metric.device):
            update(first, second, plane_batch([hole], metric.device))
            return metric.compute()

    return value


def _code(target: Any) -> str:
    """Without comments and layout; empty for a library's metric, whose values speak for it."""
    defined = target if inspect.isroutine(target) or inspect.isclass(target) else type(target)
    try:
        if "site-packages" in Path(inspect.getfile(defined)).parts:
            return ""
        return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(defined))))
    except (OSError, TypeError, SyntaxError):  # typed at a prompt, compiled, or a lambda within a line
        return ""


def _probe_case(error: int) -> tuple[Image, Image, Hole]:
    """An original, a restoration that is off by up to `error` levels, and the hole."""
    rows, columns, channels = np.indices((_PROBE_SIDE, _PROBE_SIDE, 3))
    original = (rows * (channels + 1) + columns * columns // 97 + rows * columns % 23) % 256
    hole = (rows[..., 0] // 40 + columns[..., 0] // 56) % 4 == 0
    errors = (rows * 7 + columns * (5 + channels) + rows * columns % 11) % (2 * error) - error
    restored = (original + errors * hole[..., None]).clip(0, 255)
    return original.astype(np.uint8), restored.astype(np.uint8), hole
