// Calls one kernel of the GAP benchmark suite on a graph that Python holds. gap.py compiles this
// file once for each kernel, with SOURCE as the kernel's file and its name defined as a macro.
#define main unused_main
#include SOURCE
#undef main

#include <omp.h>

#include <memory>

namespace {
std::unique_ptr<Graph> graph;
}

extern "C" void load(int threads, int64_t n, const int64_t* offsets, const NodeID* indices) {
  omp_set_num_threads(threads);
  pvector<SGOffset> starts(n + 1);
  std::copy(offsets, offsets + n + 1, starts.begin());
  NodeID* neighbours = new NodeID[offsets[n]];
  std::copy(indices, indices + offsets[n], neighbours);
  graph.reset(new Graph(n, Graph::GenIndex(starts, neighbours), neighbours));
}

// The sources that the suite's betweenness starts from.
extern "C" void pick(int count, NodeID* sources) {
  SourcePicker<Graph> picker(*graph);
  std::generate(sources, sources + count, [&] { return picker.PickNext(); });
}

// Without `out` the result is dropped, so that a timed call does not pay for copying it.
extern "C" void run(int64_t argument, double* out) {
#if defined(KERNEL_pr)
  auto result = PageRankPullGS(*graph, 1000, 1e-8);
#elif defined(KERNEL_bfs)
  auto result = DOBFS(*graph, argument);
#elif defined(KERNEL_cc)
  auto result = Afforest(*graph);
#elif defined(KERNEL_tc)
  std::vector<size_t> result{Hybrid(*graph)};
#elif defined(KERNEL_bc)
  SourcePicker<Graph> picker(*graph);
  auto result = Brandes(*graph, picker, argument);
#endif
  static volatile double first;  // keeps the compiler from dropping the work
  first = result[0];
  if (out) std::copy(result.begin(), result.end(), out);
}
