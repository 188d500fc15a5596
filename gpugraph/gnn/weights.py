"""A network's parameters, stored in one flat vector.

One launch then takes the Adam step for a network of two layers.
"""

from collections.abc import Sequence
from itertools import accumulate, chain

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import like, worker, workers
from gpugraph.backend.kernel import kernel
from gpugraph.gnn.network import Layer
from gpugraph.kernels.adam import adam_change, corrected

_AT_ONCE = 4  # gradients in a launch; joining them first would take a launch for each


@kernel("lane")
def _descend(
    start: int,
    stop: int,
    a: Array,
    b: Array,
    c: Array,
    d: Array,
    first: int,
    decaying: int,
    decay: float,
    rate: float,
    epsilon: float,
    values: Array,
    means: Array,
    squares: Array,
) -> None:
    """Step the parameters from `first` on, whose gradients are `a`, `b`, `c` and `d` in a row."""
    for i in range(start + worker(), stop, workers()):
        slope = like(values, 0)
        if i < len(a):
            slope = a[i]
        elif i < len(a) + len(b):
            slope = b[i - len(a)]
        elif i < len(a) + len(b) + len(c):
            slope = c[i - len(a) - len(b)]
        else:
            slope = d[i - len(a) - len(b) - len(c)]
        if first + i < decaying:
            slope += like(values, decay) * values[first + i]
        values[first + i] -= adam_change(means, squares, first + i, slope, rate, epsilon)


class Weights:
    """The flat vector of parameters, and Adam's moments for it.

    The weight matrices come before the biases, so that weight decay applies to a single slice.
    """

    def __init__(self, backend: Backend, layers: Sequence[Layer]) -> None:
        self._backend, self._xp, arrays = backend, backend.xp, list(chain(*layers))
        self._per_layer, self._shapes = len(layers[0]), [x.shape for x in arrays]
        self._order = sorted(range(len(arrays)), key=lambda i: -arrays[i].ndim)
        ends = accumulate(arrays[i].size for i in self._order)
        self._places = {
            i: slice(end - arrays[i].size, end) for i, end in zip(self._order, ends, strict=True)
        }
        self._decaying = sum(x.size for x in arrays if x.ndim == 2)
        self.vector = self._joined(arrays)
        self._moments = [self._xp.zeros_like(self.vector) for _ in range(2)]

    def _joined(self, arrays: Sequence[Array]) -> Array:
        return self._xp.concat([self._xp.reshape(arrays[i], (-1,)) for i in self._order])

    def layers_of(self, vector: Array) -> list[Layer]:
        """Split a flat vector into views of each layer's weight matrices and bias."""
        arrays = [
            self._xp.reshape(vector[self._places[i]], shape) for i, shape in enumerate(self._shapes)
        ]
        return [arrays[i : i + self._per_layer] for i in range(0, len(arrays), self._per_layer)]

    def descend(self, gradients: Sequence[Array], rate: float, decay: float, step: int) -> None:
        """Take an Adam step, given the gradient of each matrix and bias in layer order."""
        backend, xp = self._backend, self._xp
        flat = [xp.reshape(backend.contiguous(gradients[i]), (-1,)) for i in self._order]
        flat += [flat[0][:0]] * (-len(flat) % _AT_ONCE)
        for first in range(0, len(flat), _AT_ONCE):
            some = flat[first : first + _AT_ONCE]
            state = self._decaying, decay, *corrected(rate, step), self.vector, *self._moments
            at = self._places[self._order[first]].start
            backend.launch(_descend, sum(x.size for x in some), *some, at, *state, cost=4)
