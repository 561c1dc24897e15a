name: cluster-table
summary: Clusters and gates a table of cells, without images, and writes the result as AnnData.

params:
  table: { type: file, description: "A table of cells by markers, as CSV or TSV (also gzipped), xlsx, Parquet or AnnData." }
  markers: { type: list, default: null, description: "The columns to cluster on. By default, all columns detected as markers." }
  ignore: { type: list, default: [], description: "Columns to exclude from clustering, such as nuclear stains." }
  transform: { type: enum, values: [raw, log1p, arcsinh, zscore], default: log1p, description: "The transform applied before clustering." }
  k: { type: integer, default: 30, description: "The number of neighbors per cell in the Leiden graph." }
  resolution: { type: number, default: 1, description: "The Leiden resolution. Higher values produce more, smaller clusters." }
  clusters: { type: integer, default: null, description: "Also run k-means, with this many clusters." }
  seed: { type: integer, default: 0, description: "The random seed for clustering." }
  gates: { type: file, default: null, description: "A gating tree or scimap workflow. Without it, no cell types are assigned." }
  manual_gates: { type: file, default: null, description: "scimap manual gates, used instead of fitted thresholds." }
  examples: { type: file, default: null, description: "A table of labeled cells, with sample, cell and label columns. It refines the gating tree, or replaces it." }
  labels: { type: string, default: null, description: "The column of the table that has each cell's type, used as it is." }
  figure: { type: boolean, default: true, description: "Plot the markers of each cluster and cell type. Disable it for over 200 clusters or markers." }

define:
  # Gates and exports use the detected markers, including those that are not clustered on, and any that are listed.
  cells: { first: [$listed.cells, $params.table] }
  # Types come from the gates, from the examples alone, or from a column of the table.
  types: { first: [$phenotype.labels, $learned.labels, $existing.labels] }

steps:
  # Markers
  choose:
    use: choose-markers
    keep: false
    with: { cells: $params.table, markers: $params.markers, ignore: $params.ignore }
  listed:
    use: choose-markers
    when: $params.markers
    keep: false
    with: { cells: $params.table, add: $params.markers }
  transform:
    use: transform
    keep: false
    with: { cells: $choose.cells, method: $params.transform }

  # Clusters
  knn:
    use: knn
    with: { cells: $transform.cells, k: $params.k }
  leiden:
    use: leiden
    with: { neighbors: $knn.neighbors, resolution: $params.resolution, seed: $params.seed }
  kmeans:
    use: kmeans
    when: $params.clusters
    with: { cells: $transform.cells, clusters: $params.clusters, seed: $params.seed }

  # Cell types
  phenotype:
    use: phenotype
    unless: $params.labels
    with:
      cells: $cells
      gates: $params.gates
      manual_gates: $params.manual_gates
      examples: $params.examples
  learned:
    use: learn-types
    unless: [$params.gates, $params.labels]
    with: { cells: $cells, examples: $params.examples }
  existing:
    use: select-labels
    when: $params.labels
    with: { cells: $cells, table: $params.table, column: $params.labels }

  # Presentation
  joined:
    use: join-cells
    keep: false
    with:
      cells: $cells
      labels:
        leiden: $leiden.labels
        kmeans: $kmeans.labels
        phenotype: $types
  leiden_profiles:
    use: marker-profiles
    with: { cells: $transform.cells, labels: $leiden.labels }
  kmeans_profiles:
    use: marker-profiles
    with: { cells: $transform.cells, labels: $kmeans.labels }
  phenotype_profiles:
    use: marker-profiles
    with: { cells: $transform.cells, labels: $types }
  figure:
    use: plot
    when: $params.figure
    with:
      title: Markers in each cluster and type
      tables:
        leiden: $leiden_profiles.profiles
        kmeans: $kmeans_profiles.profiles
        phenotype: $phenotype_profiles.profiles
      skip_missing: true
      columns: 1
      height: 70
      labels: { z_score: Mean z-score, marker: Marker }
      panels:
        - { kind: heatmap, table: leiden, x: marker, y: label, color: z_score, y_axis: { label: Leiden cluster } }
        - { kind: heatmap, table: kmeans, x: marker, y: label, color: z_score, y_axis: { label: k-means cluster } }
        - { kind: heatmap, table: phenotype, x: marker, y: label, color: z_score, y_axis: { label: Cell type } }

outputs:
  cells: { from: $joined.cells, formats: [h5ad, parquet, csv] }
  tables/leiden_profiles.csv: $leiden_profiles.profiles
  tables/kmeans_profiles.csv: $kmeans_profiles.profiles
  tables/phenotype_profiles.csv: $phenotype_profiles.profiles
  tables/gate_thresholds.csv: $phenotype.thresholds
  tables/types.csv: $phenotype.types
  tables/staining.csv: { first: [$phenotype.staining, $learned.staining] }
  profiles: { from: $figure.figure, formats: [svg, png] }
