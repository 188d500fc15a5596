"""Counts of what costs time on a real GPU, whether CuPy or gpugraph asks for it."""

from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Traffic:
    kernels: Counter = field(default_factory=Counter)  # launches by name, libraries' included
    grids: list = field(default_factory=list)  # the blocks of each kernel that ran here, in order
    devices: set = field(default_factory=set)  # on which those kernels ran
    waits: int = 0  # times that the host waited for the device
    copied_bytes: int = 0  # between the host and a device
    memory_queries: int = 0

    @property
    def launches(self):
        return self.kernels.total()


_open = []


@contextmanager
def counted():
    """Yields the `Traffic` of the block."""
    _open.append(traffic := Traffic())
    try:
        yield traffic
    finally:
        _open.pop()


def count(**amounts):
    for traffic in _open:
        for name, amount in amounts.items():
            setattr(traffic, name, getattr(traffic, name) + amount)


def count_launch(name, blocks=None, device=None):
    for traffic in _open:
        traffic.kernels[name] += 1
        if blocks is not None:
            traffic.grids.append(blocks)
            traffic.devices.add(device)
