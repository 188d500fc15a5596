"""Run the tests and the benchmark on a GPU in stages, and record each result at once."""

import argparse
import sys
from pathlib import Path

from benchmarks.staged import PACK, wheels
from benchmarks.staged.results import COMMITTED, Results

STAGES = ("tests", "benchmark", "tuning")
_REHEARSAL_SHRINK = 14


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.staged", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser("pack", help="fetch the wheels that the machine lacks").add_argument
    add("--python", default="{}.{}".format(*sys.version_info), help="the machine's Python version")
    add("--processor", default="x86_64", choices=("x86_64", "aarch64"))
    add("--have", type=Path, help="the output of `pip list` there; those packages are left out")
    add("--also", nargs="+", default=[], metavar="PACKAGE", help="such as rmm-cu13 or polars")

    add = commands.add_parser("run", help="run stages on the GPU").add_argument
    add("stages", nargs="*", metavar="STAGE", help=f"{', '.join(STAGES)}; by default all")
    add("--minutes", type=float, default=8.5, help="the time for each stage (default: 8.5)")
    add("--job-seconds", type=float, default=150, help="the time for a job or test (default: 150)")
    add("--only", nargs="+", metavar="NAME", help="only these jobs, races, steps or test files")
    add("--results", type=Path, help="the file to read and append to, in place of the usual one")
    add("--host-cupy", action="store_true", help="rehearse without a GPU, at small sizes")

    commands.add_parser("tables", help="write the GPU tables of the docs from the results")
    return parser


def _run(parser: argparse.ArgumentParser, options: argparse.Namespace) -> int:
    if unknown := [name for name in options.stages if name not in STAGES]:
        parser.error(f"there is no stage {unknown[0]!r}; choose from {', '.join(STAGES)}")
    wheels.unpack()
    from benchmarks.staged.stages import Stages  # which needs what was just unpacked

    results = options.results or (PACK / "rehearsal.jsonl" if options.host_cupy else COMMITTED)
    try:
        stages = Stages(
            results.resolve(),
            shrink=_REHEARSAL_SHRINK if options.host_cupy else 0,
            job_seconds=options.job_seconds,
            only=options.only,
        )
    except (RuntimeError, ValueError) as error:
        parser.error(str(error))
    for name in options.stages or STAGES:
        stages.run(name, 60 * options.minutes)
    return int(stages.has_failed)


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.command == "run":
        return _run(parser, options)
    if options.command == "pack":
        wheels.pack(options.python, options.processor, options.have, options.also)
    else:
        from benchmarks.staged.tables import write_tables

        write_tables(Results(COMMITTED))
    return 0


if __name__ == "__main__":
    sys.exit(main())
