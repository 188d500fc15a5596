"""The loop of a level-synchronous search, which runs many levels in one kernel launch.

Launching a kernel and waiting for the host at every level would be slow on a graph with a large
diameter. So a search is written as two helpers: `plan` chooses the next step, and `step` carries it
out. `search_kernel` puts a loop around them, and `run_search` alternates between two kinds of
launch:

- With `parts == 1`, each search has one team. The team plans and takes steps for as long as they
  are small, so it crosses a long, thin graph in one launch.
- With `parts > 1`, that many teams share the one large step that was planned last.

Each search keeps its progress in one row of a state table on the device, and the helpers call that
row `now`. `bfs.py` is an example.
"""

import inspect
from typing import Annotated, Any, TypeAlias

from gpugraph.backend import Array, Backend
from gpugraph.backend.intrinsics import (
    LANES,
    allow_interrupt,
    atomic_add,
    atomic_swap,
    int64,
    lane,
    team,
    team_barrier,
    team_broadcast,
    team_sum,
    teams,
    uint64,
)
from gpugraph.backend.kernel import WHOLE_TASK, Helper, Kernel, constant, helper
from gpugraph.kernels.csr import Csr

BUFFER = constant()  # the number of nodes that a lane collects before it writes them to the queue

# For a parameter of this type, the caller passes a table and the helper gets its search's row.
Row: TypeAlias = Annotated[Array, "row"]

_LOOP = """
def {name}(start, stop, parts, turns, limit, state, {parameters}):
    for item in range(start + team(), stop, teams()):
        search = item // parts
        part = item - search * parts
        for _ in range(turns):
            if plans(state[search], parts):
                plan({plan})
            if not takes_step(state[search], parts, limit):
                break
            step({step})
"""
_FROM_THE_LOOP = {"now": "state[search]"} | {n: n for n in ("state", "search", "part", "parts")}

# The columns of the state. The frontier is queue[HEAD:TAIL], and new nodes are appended at END.
HEAD, TAIL, END, STEP, DONE = range(5)
WORK = 5  # the size of the planned step, in nodes and entries
EDGES = 6  # the total degree of the nodes that this step has appended
GROUP = 7  # the number of lanes that share one node's edges in this step
OWN = 8  # each kind of search may use the columns from here on as it likes
_COLUMNS = 32

ALWAYS = 1 << 62
_MOST_WORK_ALONE = {1: 1 << 16, 32: 1 << 9}  # the largest step for one team, by lanes in a team
_BUFFER = {1: 512, 32: 16}
_PARTS_PER_TEAM = 4
_MOST_STEPS_PER_WAIT = 64
_WORK_PER_TURN = 64  # a guess at the length of a row


@helper
def allow_interrupt_at(turn: Any) -> None:
    """Allow an interrupt whenever `turn` is a multiple of 256. Use it in a loop of short turns."""
    if turn & 255 == 0:
        allow_interrupt(256 * _WORK_PER_TURN)


@helper
def plans(now: Array, parts: Any) -> Any:
    """Return whether this lane should plan the next step. The whole team must call this."""
    team_barrier()
    chosen = False
    if (parts == 1) & (lane() == 0):
        chosen = now[DONE] == 0
    return chosen


@helper
def takes_step(now: Array, parts: Any, limit: Any) -> Any:
    """Return whether this team should take the planned step now.

    A team that works alone takes only steps whose size is at most `limit`. It leaves a larger one
    to the next launch, in which many teams share it.
    """
    allow_interrupt(now[WORK])
    allow_interrupt_at(now[STEP])
    team_barrier()
    return (now[DONE] == 0) & ((parts > 1) | (now[WORK] <= limit))


@helper
def group_for(entries: Any, rows: Any) -> Any:
    """Return how many lanes should share a row: a power of two near the mean row length."""
    group = int64(1)
    if LANES > 1:
        while (group < LANES) & (group * rows < entries):
            group *= 2
    return group


@helper
def planned_group(now: Array) -> Any:
    """Return how many lanes share a row in this step. On the CPU it is the constant 1."""
    group = int64(1)
    if LANES > 1:
        group = now[GROUP]
    return group


@helper
def group_sum(value: Any, group: Any) -> Any:
    """Sum `value` within each group of `group` adjacent lanes. The whole team must call this."""
    total = value
    step = int64(1)
    while step < group:
        total += team_broadcast(total, lane() ^ step)
        step *= 2
    return total


@helper
def group_max(value: Any, group: Any) -> Any:
    """Find the largest `value` in each group of `group` lanes. The whole team must call this."""
    best = value
    step = int64(1)
    while step < group:
        best = max(best, team_broadcast(best, lane() ^ step))
        step *= 2
    return best


@helper
def open_level(now: Array) -> None:
    """Advance to the next step, whose frontier is the nodes that the last step appended."""
    now[HEAD] = now[TAIL]
    now[TAIL] = now[END]
    now[STEP] += 1
    now[WORK] = now[EDGES] + now[TAIL] - now[HEAD]
    now[GROUP] = group_for(now[EDGES], now[TAIL] - now[HEAD])
    now[EDGES] = 0


@helper
def flush(now: Array, queue: Array, found: Any, count: Any) -> None:
    """Append the first `count` nodes of the lane's buffer `found` to the queue."""
    if count > 0:
        first = atomic_add(now, END, count)
        for k in range(count):
            queue[uint64(first + k)] = found[k]


@helper
def append(now: Array, queue: Array, found: Any, count: Any, node: Any) -> Any:
    """Add `node` to the lane's buffer `found`, which holds `count` nodes, and return the new count.

    A full buffer is flushed to the queue. Buffering saves an atomic operation for each node.
    """
    found[count] = node
    held = count + 1
    if held == BUFFER:
        flush(now, queue, found, held)
        allow_interrupt(BUFFER * _WORK_PER_TURN)
        held = 0
    return held


@helper
def end_step(now: Array, queue: Array, found: Any, count: Any, edges: Any) -> None:
    """Flush the lane's buffer, and add `edges`, the total degree of its new nodes, to the state.

    The whole team must call this at the end of a step. Its lanes claim their places in the queue
    together, because atomic operations on one address take turns.
    """
    through = count  # the nodes of this lane and of those before it
    step = int64(1)
    while step < LANES:
        through += team_broadcast(through, max(lane() - step, 0)) * int64(lane() >= step)
        step *= 2
    first = int64(0)
    if (lane() == LANES - 1) & (through > 0):
        first = atomic_add(now, END, through)
    first = team_broadcast(first, LANES - 1) + through - count
    for k in range(count):
        queue[uint64(first + k)] = found[k]
    total = team_sum(edges)
    if (lane() == 0) & (total > 0):
        atomic_add(now, EDGES, total)


@helper
def joins(piled_in: Array, node: Any, step: Any, alone: Any) -> Any:
    """Mark `node` as added to the pile in this `step`, and return False if it already was.

    A pile is an unordered list of the nodes that wait for a later step. If the lane is working
    `alone`, no atomic operation is needed.
    """
    before = piled_in[node]
    if alone:
        piled_in[node] = step
    elif before != step:
        before = atomic_swap(piled_in, node, step)
    return before != step


@helper
def pile_row(state: Array, search: Any, age: Any) -> Any:
    """Return the row of one of a search's two piles, which swap roles at each step.

    With `age == 0` it is the pile that the current step fills, and with `age == 1` the one that it
    reads.
    """
    return search + len(state) * ((state[search, STEP] + age) & 1)


@helper
def row_length(offsets: Array, row: Any) -> Any:
    return int64(offsets[uint64(row + 1)] - offsets[uint64(row)])


def new_state(backend: Backend, searches: int) -> Array:
    """Create a state table of zeros, with one row for each search."""
    return backend.zeros((searches, _COLUMNS), backend.xp.int64)


def searches_at_once(backend: Backend, wanted: int, size: int, job: str) -> int:
    """Return how many of the `wanted` searches to run in one batch, if each needs `size` bytes.

    A batch is large enough to keep the device busy, as far as memory allows. If not even one search
    fits, this raises a `MemoryError` that names `job`.
    """
    backend.require_memory(size, job, "take a subgraph")
    enough = 4 * backend.best_tile // size
    if backend.lanes == 1:
        enough = max(enough, _PARTS_PER_TEAM * backend.teams_at_once())
    return max(1, min(wanted, enough, backend.memory_budget() // (2 * size)))


def search_kernel(name: str, plan: Helper, step: Helper) -> Kernel:
    """Make the kernel that repeats `plan` and `step` until `plan` sets `now[DONE]`.

    The helpers receive their arguments by name. The loop supplies these:

    - `state` is the state table, `search` is the index of this search, and `now` is its row of the
      table.
    - `parts` is the number of teams that share the step, and `part` is this team's index among
      them.

    All other arguments come from the caller of `run_search`. The loop is generated as source text,
    because cupyx.jit cannot forward a variable number of arguments.
    """
    given: dict[str, None] = {}

    def argument(parameter: inspect.Parameter) -> str:
        if parameter.name in _FROM_THE_LOOP:
            return _FROM_THE_LOOP[parameter.name]
        given[parameter.name] = None
        return parameter.name + "[search]" * (parameter.annotation is Row)

    calls = {
        role: ", ".join(map(argument, inspect.signature(each.function).parameters.values()))
        for role, each in (("plan", plan), ("step", step))
    }
    source = _LOOP.format(name=name, parameters=", ".join(given), **calls).lstrip()
    names = globals() | {"plan": plan, "step": step, "team": team, "teams": teams}
    names["__name__"] = step.function.__module__  # where the kernel is kept
    exec(compile(source, __file__, "exec"), names)
    return Kernel(names[name], "team", source)


def run_search(
    search: Kernel,
    matrix: Csr,
    state: Array,
    *,
    repeatable: bool = False,
    cost: int = 1,
    **arguments: Any,
) -> None:
    """Run one search over `matrix` for each row of `state`, until all of them have ended.

    `search` is a kernel from `search_kernel`. `arguments` holds the arguments of its helpers by
    name, and names in capitals are compile-time constants. The arguments `offsets`, `indices` and
    `lengths` are taken from the matrix by default. `cost` is the approximate number of memory
    accesses per entry. With `repeatable`, each search on the CPU stays on one thread, so its queue
    has the same order on every run.
    """
    backend, size = matrix.backend, cost * (matrix.n_rows + matrix.n_entries)
    named = {
        "offsets": matrix.offsets,
        "indices": matrix.indices,
        "lengths": matrix.values_or_dummy,
    } | arguments
    args = [named[name] for name in list(inspect.signature(search.function).parameters)[6:]]
    searches, teams = state.shape[0], backend.teams_at_once()
    limit = _MOST_WORK_ALONE[backend.lanes]
    parts = max(2, min(_PARTS_PER_TEAM * teams // searches, 4 * size // limit))
    constants = {name: value for name, value in arguments.items() if name.isupper()}
    constants["BUFFER"] = _BUFFER[backend.lanes]

    def launch(parts: int, turns: int, limit: int, cost: int) -> None:
        given = parts, turns, limit, state, *args
        backend.launch(search, searches * parts, *given, cost=cost, **constants)

    if searches >= teams or (repeatable and backend.lanes == 1):
        launch(1, ALWAYS, ALWAYS, size)
        return
    launch(1, ALWAYS, limit, size)
    steps = 1
    while not bool(backend.xp.all(state[:, DONE] != 0)):
        for _ in range(steps):
            launch(parts, 1, limit, WHOLE_TASK)
            launch(1, ALWAYS, limit, size)
        steps = min(2 * steps, _MOST_STEPS_PER_WAIT)
