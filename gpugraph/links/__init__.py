"""Link prediction.

These functions score pairs of nodes, recommend the best missing links of each node, and evaluate a
score on held-out edges.
"""

from gpugraph.links.counts import walk_counts
from gpugraph.links.distance import pair_distance
from gpugraph.links.local import (
    adamic_adar,
    common_neighbors,
    jaccard,
    lhn_local,
    overlap_coefficient,
    preferential_attachment,
    resource_allocation,
    salton,
    sorensen,
)
from gpugraph.links.metrics import average_precision, hits_at_k, roc_auc
from gpugraph.links.ranking import ndcg_at_k, recall_at_k
from gpugraph.links.split import EdgeSplit, split_edges
from gpugraph.links.table import LinkTable, link_features
from gpugraph.links.top import top_links
from gpugraph.links.top_result import TopLinks
from gpugraph.links.walk_sums import katz_index, lhn_index, rooted_pagerank
