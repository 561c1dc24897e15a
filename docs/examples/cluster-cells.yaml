name: cluster-cells
params:
  resolutions: { type: list, default: [0.5, 1] }
axes:
  sample: [left, right]
  resolution: $params.resolutions
steps:
  tissue: # one task per sample
    use: simulate-tissue
    with: { seed: $sample, cells: 500 }
  features: # one task per sample
    use: featurize
    with: { image: $tissue.image, mask: $tissue.mask, panel: $tissue.panel }
  logged: # one task, because the gather removes the sample axis
    use: transform
    with: { cells: { gather: $features.cells, over: [sample] }, method: log1p }
  graph:
    use: knn
    with: { cells: $logged.cells, k: 15 }
  cluster: # one task per resolution
    use: leiden
    with: { neighbors: $graph.neighbors, resolution: $resolution }
  types:
    use: concat
    with: { tables: { gather: $tissue.types, over: [sample] } }
  truth: # one task per resolution
    use: compare-clusterings
    with: { reference: $types.cells, labels: $cluster.labels }
outputs:
  "clusters-{resolution}.csv": $cluster.labels
  agreement.csv: { gather: $truth.scores, over: all }
