"""The tests and the benchmark for a GPU machine that has no network and little time.

`__main__` runs the stages. It starts a process for each piece of work, and itself uses no GPU.
"""

from pathlib import Path

ROOT = Path(__file__).parents[2]
PACK = ROOT / ".gpu-pack"  # what travels to the machine beside the checkout
