"""What NetworkX learns about gpugraph's backend when it is imported.

This module is outside the package, so that importing NetworkX does not load gpugraph.
"""

import os

_FUNCTIONS = """
    adamic_adar_index all_pairs_bellman_ford_path all_pairs_bellman_ford_path_length
    all_pairs_dijkstra all_pairs_dijkstra_path all_pairs_dijkstra_path_length
    all_pairs_shortest_path all_pairs_shortest_path_length ancestors
    attribute_assortativity_coefficient average_clustering average_shortest_path_length
    bellman_ford_path bellman_ford_path_length betweenness_centrality bfs_edges bfs_layers
    bfs_predecessors bfs_successors bfs_tree bidirectional_shortest_path
    bipartite_betweenness_centrality bridges center closeness_centrality clustering complement
    connected_components core_number degree_assortativity_coefficient degree_centrality
    degree_pearson_correlation_coefficient descendants descendants_at_distance diameter
    dijkstra_path dijkstra_path_length eccentricity edge_betweenness_centrality ego_graph
    eigenvector_centrality eigenvector_centrality_numpy forceatlas2_layout generic_bfs_edges
    global_efficiency harmonic_centrality has_bridges has_path hits in_degree_centrality
    is_arborescence is_branching is_connected is_forest is_isolate is_negatively_weighted
    is_strongly_connected is_tree is_weakly_connected isolates jaccard_coefficient k_core
    k_truss katz_centrality katz_centrality_numpy leiden_communities leiden_partitions
    louvain_communities louvain_partitions lowest_common_ancestor maximum_spanning_edges
    maximum_spanning_tree minimum_spanning_edges minimum_spanning_tree modularity
    node_connected_component number_connected_components number_of_isolates number_of_selfloops
    number_strongly_connected_components number_weakly_connected_components
    numeric_assortativity_coefficient out_degree_centrality overall_reciprocity pagerank
    periphery preferential_attachment radius reciprocity resource_allocation_index shortest_path
    shortest_path_length single_source_bellman_ford single_source_bellman_ford_path
    single_source_bellman_ford_path_length single_source_dijkstra single_source_dijkstra_path
    single_source_dijkstra_path_length single_source_shortest_path
    single_source_shortest_path_length single_target_shortest_path
    single_target_shortest_path_length transitivity triangles weakly_connected_components
    wiener_index
"""


def info() -> dict[str, object]:
    return {
        "backend_name": "gpugraph",
        "project": "gpugraph",
        "package": "gpugraph",
        "short_summary": "Parallel graph algorithms on the CPU or on an NVIDIA GPU.",
        "default_config": {"report": os.environ.get("GPUGRAPH_REPORT", "0") not in ("", "0")},
        "functions": {name: {} for name in _FUNCTIONS.split()},
    }
