"""Records the kernels that the typical runs launch. `make kernel-runs` saves them."""

from contextlib import chdir
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numba

import gpugraph as gg
from gpugraph.backend import HOST, compile_ahead
from gpugraph.backend.cpu_compiler import entry_for
from gpugraph.cli.commands.warmup import typical_runs, write_inputs


def recorded_runs():
    runs, launch = {}, HOST.launch

    def watched(kernel, items, *args, cost=1, max_teams=None, **constants):
        if items:
            fixed = {"LANES": HOST.lanes, "STRIP": HOST.strip, **constants}
            entries.append(entry_for(kernel, fixed, list(map(numba.typeof, (0, 0, *args)))))
        launch(kernel, items, *args, cost=cost, max_teams=max_teams, **constants)

    with TemporaryDirectory() as folder, chdir(folder), gg.config(threads=2):
        write_inputs()
        for name, job in typical_runs("cpu", "float64"):
            entries = []
            with patch.object(HOST, "launch", watched):
                job()
            runs[name] = list(dict.fromkeys(entries))
    return runs


if __name__ == "__main__":
    compile_ahead.save_runs(recorded_runs(), compile_ahead.RUNS_FILE)
