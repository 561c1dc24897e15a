name: error-study
summary: Perturbs a mask to known F1 levels, and measures how much standard single-cell analyses change.

params:
  samples:
    type: file
    default: null
    description: "A sample sheet with sample, image and mask columns. Without it, tissue is simulated."
  panel:
    type: file
    default: null
    description: "A panel with channel, name and role columns. Without it, every channel is a marker."
  gates: { type: file, default: null, description: "A gating tree. Without it, your own samples are not phenotyped." }
  manual_gates: { type: file, default: null, description: "scimap manual gates, used instead of fitted thresholds." }
  f1: { type: list, default: [70, 80, 90, 100], description: "The F1 levels of the perturbed masks, in percent." }
  f1_rule: { type: enum, values: [matched, paper], default: matched, description: "The definition of F1." }
  replicates: { type: integer, default: 3, description: "The number of perturbed masks per F1 level." }
  transforms: { type: list, default: [raw, log1p], description: "Any of raw, log1p, arcsinh and zscore." }
  quality_control: { type: boolean, default: true, description: "Drop cells whose area or nuclear intensity is an outlier." }
  neighborhood_k: { type: list, default: [10, 50, 100], description: "The neighborhood sizes to compare." }
  kmeans_k: { type: list, default: [3, 10, 30], description: "The cluster counts for k-means." }
  leiden_k: { type: list, default: [10, 50], description: "The numbers of neighbors per cell in the Leiden graph." }
  doublet_k: { type: list, default: [10], description: "The cluster counts for doublet-aware clustering." }
  seeds: { type: integer, default: 5, description: "The number of clustering seeds per mask. The best-matching pair of clusterings is scored." }
  doublet_seeds: { type: integer, default: 3, description: "The number of seeds for doublet-aware clustering, which is slower." }
  hot_pixels: { type: number, default: null, description: "Clip pixels that exceed all their neighbors by more than this value. 50 suits IMC." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, if the images do not record it." }
  include_self: { type: boolean, default: false, description: "Count each cell as one of its own k neighbors." }
  drop_lost: { type: boolean, default: false, description: "Study only the cells that every replicate of a level has, as the paper did." }
  exports: { type: boolean, default: true, description: "Export the reference cells for scanpy, scimap and QuPath." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [image, mask, nuclei]
    optional: [nuclei]
    default: [{ sample: simulated-1 }, { sample: simulated-2 }]
  f1: $params.f1
  replicate: { count: $params.replicates }
  # The side axis runs reference and perturbed masks through the same steps, so both always use the same settings.
  side: [reference, perturbed]
  values: { values: $params.transforms, column: transform }
  neighborhood_k: { values: $params.neighborhood_k, column: k }
  kmeans_k: { values: $params.kmeans_k, column: clusters }
  leiden_k: { values: $params.leiden_k, column: k }
  doublet_k: { values: $params.doublet_k, column: clusters }
  # The two compared clusterings use disjoint seed sets, so reclustering the reference with the second set produces an
  # unbiased seed floor.
  seed_set: [first, second]
  seed: { count: $params.seeds }
  doublet_seed: { count: $params.doublet_seeds }

define:
  # "first" takes the first value that exists, so a simulated value stands in for a missing input.
  image: { first: [$hot_pixels.image, $sample.image, $simulate.image] }
  panel: { first: [$params.panel, $simulate.panel] }
  gates: { first: [$params.gates, $simulated_gates.gates] }
  mask: { pick: { reference: $reference.mask, perturbed: $perturb.mask }, at: { side: $side } }

  filtered_cells: { first: [$quality.cells, $features.cells] }
  reference_cells: { pick: $kept.cells, at: { side: reference } }
  perturbed_cells: { pick: $kept.cells, at: { side: perturbed } }

  # Exports use the highest F1 level, which keeps the most cells under drop_lost.
  highest_f1: { max: { gather: $f1, over: [f1] } }
  exported_clustering: { side: reference, f1: $highest_f1, seed_set: first, seed: 1 }

  # The pictures show the first replicate of the first sample.
  first_replicate: { pick: $perturb.mask, at: { replicate: 1 } }
  first_sample:
    image: { first: { gather: $image, over: [sample] } }
    panel: { first: { gather: $panel, over: [sample] } }
    reference: { first: { gather: $reference.mask, over: [sample] } }
    perturbed: { first: { gather: $first_replicate, over: [sample] } }

  # The tables that the outputs, the figures and the report share. A floor is the score of the reference against itself.
  tables:
    masks: { gather: $mask_scores.scores, over: all }
    unmatched: { gather: $mask_scores.counts, over: all }
    iou: { gather: $mask_scores.histogram, over: all }
    quality_control: { gather: { pick: $quality.counts, at: { side: reference } }, over: all }
    flat_markers: { gather: $flat_markers.markers, over: all }
    cells_kept: { gather: $common.counts, over: all }
    residuals: { gather: $residuals.markers, over: all }
    correlations: { gather: $residuals.scores, over: all }
    area_ratios: { gather: $area_ratios.cells, over: all }
    two_sample: { gather: $two_sample.scores, over: all }
    neighborhoods: { gather: $neighborhoods.scores, over: all }
    kmeans: { gather: { pick: $kmeans_scores.scores, at: { side: perturbed } }, over: all }
    kmeans_floor: { gather: { pick: $kmeans_scores.scores, at: { side: reference } }, over: all }
    leiden: { gather: { pick: $leiden_scores.scores, at: { side: perturbed } }, over: all }
    leiden_floor: { gather: { pick: $leiden_scores.scores, at: { side: reference } }, over: all }
    leiden_counts: { gather: { pick: $leiden_scores.counts, at: { side: perturbed } }, over: all }
    doublets_before: { gather: { pick: $doublets_before.scores, at: { side: perturbed } }, over: all }
    doublets_before_floor: { gather: { pick: $doublets_before.scores, at: { side: reference } }, over: all }
    doublets_after: { gather: { pick: $doublets_after.scores, at: { side: perturbed } }, over: all }
    doublets_after_floor: { gather: { pick: $doublets_after.scores, at: { side: reference } }, over: all }
    phenotypes: { gather: $phenotype_scores.scores, over: all }
    phenotype_errors: { gather: $phenotype_scores.errors, over: all }
    phenotype_recall: { gather: $phenotype_scores.types, over: all }
    confusion: { gather: $phenotype_scores.confusion, over: all }
    wu_palmer: { gather: $phenotype_scores.distances, over: all }
    knn_accuracy: { gather: $vote_scores.scores, over: all }
    gate_thresholds: { gather: { pick: $phenotype.thresholds, at: { side: reference } }, over: all }
    gate_histograms: { gather: { pick: $phenotype.histograms, at: { side: reference } }, over: all }

steps:
  # Inputs. Without a sample sheet, tissue is simulated.
  simulate:
    use: simulate-tissue
    unless: $params.samples
    with: { seed: $sample }
  simulated_gates:
    use: gating-tree
    unless: $params.samples
    with: { gates: ../configs/gates/liver.yaml }
  hot_pixels:
    use: filter-hot-pixels
    when: $params.hot_pixels
    with: { image: { first: [$sample.image, $simulate.image] }, threshold: $params.hot_pixels }

  # Masks
  reference:
    use: check-mask
    with:
      mask: { first: [$sample.mask, $simulate.mask] }
      image: $sample.image
      pixel_size: $params.pixel_size
  cohort_size:
    use: classify-cohort
    with: { samples: { gather: $sample, over: [sample] } }
  calibrate:
    use: calibrate
    with: { mask: $reference.mask, f1: $f1, rule: $params.f1_rule, cohort_size: $cohort_size.size }
  perturb:
    use: perturb
    keep: false
    with: { mask: $reference.mask, strength: $calibrate.strength, seed: [$f1, $replicate] }
  mask_scores:
    use: compare-masks
    with: { reference: $reference.mask, mask: $perturb.mask }

  # Cells
  features:
    use: featurize
    with:
      image: $image
      panel: $panel
      mask: $mask
  flat_markers:
    use: flat-markers
    with: { cells: { pick: $features.cells, at: { side: reference } } }
  quality:
    use: quality-control
    keep: false
    when: $params.quality_control
    with: { cells: $features.cells }
  pooled:
    use: concat
    keep: false
    with: { tables: { gather: $filtered_cells, over: [sample] } }
  common:
    use: common-cells
    with:
      reference: { pick: $pooled.cells, at: { side: reference } }
      others: { gather: { pick: $pooled.cells, at: { side: perturbed } }, over: [replicate] }
      drop_lost: $params.drop_lost
  kept:
    use: keep-cells
    keep: false
    with: { cells: $pooled.cells, keep: $common.cells }
  transform:
    use: transform
    keep: false
    with: { cells: $kept.cells, method: $values }

  # Realism: how much the perturbed cells differ from the reference cells
  residuals:
    use: compare-cells
    with: { reference: $reference_cells, cells: $perturbed_cells }
  area_ratios:
    use: area-ratios
    with:
      reference: $reference_cells
      others: { gather: $perturbed_cells, over: [replicate] }
  two_sample:
    use: two-sample-test
    with: { reference: $reference_cells, cells: $perturbed_cells, seed: [$f1, $replicate] }

  # Neighborhoods
  knn:
    use: knn
    keep: false
    with: { cells: $transform.cells, k: { max: [$params.neighborhood_k, $params.leiden_k] } }
  neighborhoods:
    use: compare-neighbors
    with:
      reference: { pick: $knn.neighbors, at: { side: reference } }
      neighbors: { pick: $knn.neighbors, at: { side: perturbed } }
      k: $neighborhood_k
      include_self: $params.include_self
      count_lost: true

  # Clusters. Each score compares the reference under the first seeds with either side under the second seeds.
  kmeans:
    use: kmeans
    with: { cells: $transform.cells, clusters: $kmeans_k, seed: [$seed_set, $seed] }
  kmeans_scores:
    use: compare-clusterings
    with:
      reference: { gather: { pick: $kmeans.labels, at: { side: reference, seed_set: first } }, over: [seed] }
      labels: { gather: { pick: $kmeans.labels, at: { seed_set: second } }, over: [seed] }
      count_lost: true
  leiden:
    use: leiden
    with: { neighbors: $knn.neighbors, k: $leiden_k, include_self: $params.include_self, seed: [$seed_set, $seed] }
  leiden_scores:
    use: compare-clusterings
    with:
      reference: { gather: { pick: $leiden.labels, at: { side: reference, seed_set: first } }, over: [seed] }
      labels: { gather: { pick: $leiden.labels, at: { seed_set: second } }, over: [seed] }
      count_lost: true
  doublets:
    use: doublet-cluster
    with: { cells: $transform.cells, clusters: $doublet_k, seed: [$seed_set, $doublet_seed] }
  doublets_before:
    use: compare-clusterings
    with:
      reference: { gather: { pick: $doublets.initial, at: { side: reference, seed_set: first } }, over: [doublet_seed] }
      labels: { gather: { pick: $doublets.initial, at: { seed_set: second } }, over: [doublet_seed] }
      count_lost: true
  doublets_after:
    use: compare-clusterings
    with:
      reference: { gather: { pick: $doublets.labels, at: { side: reference, seed_set: first } }, over: [doublet_seed] }
      labels: { gather: { pick: $doublets.labels, at: { seed_set: second } }, over: [doublet_seed] }
      count_lost: true

  # Phenotypes
  phenotype:
    use: gmm-gate
    with:
      cells: $kept.cells
      gates: $gates
      manual_gates: $params.manual_gates
  phenotype_scores:
    use: compare-phenotypes
    with:
      reference: { pick: $phenotype.labels, at: { side: reference } }
      labels: { pick: $phenotype.labels, at: { side: perturbed } }
      gates: $gates
      count_lost: true
  vote:
    use: neighbor-vote
    with:
      neighbors: $knn.neighbors
      labels: $phenotype.labels
      k: $neighborhood_k
      include_self: $params.include_self
  vote_scores:
    use: compare-phenotypes
    with:
      reference: { pick: $vote.labels, at: { side: reference } }
      labels: { pick: $vote.labels, at: { side: perturbed } }
      gates: $gates
      count_lost: true

  # Exports
  export:
    use: join-cells
    when: $params.exports
    keep: false
    with:
      cells: { pick: $pooled.cells, at: { side: reference } }
      labels:
        phenotype: { pick: $phenotype.labels, at: { side: reference, f1: $highest_f1 } }
        leiden: { gather: { pick: $leiden.labels, at: $exported_clustering }, over: [values, leiden_k] }
        kmeans: { gather: { pick: $kmeans.labels, at: $exported_clustering }, over: [values, kmeans_k] }
  export_mcmicro:
    use: mcmicro-table
    keep: false
    with: { cells: $export.cells, mask: $reference.mask, sample: $sample }
  export_outlines:
    use: cell-outlines
    when: $params.exports
    keep: false
    with: { mask: $reference.mask, cells: $export.cells, sample: $sample, markers: false }

  # Presentation
  pictures:
    use: error-study/pictures.yaml
    with:
      graph: $pipeline.graph
      image: $first_sample.image
      panel: $first_sample.panel
      reference: $first_sample.reference
      masks: { gather: $first_sample.perturbed, over: [f1] }
      gates: $gates
      pixel_size: $params.pixel_size
  figures:
    use: error-study/figures.yaml
    with:
      residuals: $tables.residuals
      area_ratios: $tables.area_ratios
      correlations: $tables.correlations
      two_sample: $tables.two_sample
      iou: $tables.iou
      neighborhoods: $tables.neighborhoods
      kmeans: $tables.kmeans
      kmeans_floor: $tables.kmeans_floor
      leiden: $tables.leiden
      leiden_floor: $tables.leiden_floor
      leiden_counts: $tables.leiden_counts
      doublets_before: $tables.doublets_before
      doublets_before_floor: $tables.doublets_before_floor
      doublets_after: $tables.doublets_after
      doublets_after_floor: $tables.doublets_after_floor
      phenotypes: $tables.phenotypes
      confusion: $tables.confusion
      wu_palmer: $tables.wu_palmer
      knn_accuracy: $tables.knn_accuracy
      workflow: $pictures.workflow
      outlines: $pictures.outlines
      transformations: $pictures.transformations
      gating_tree: $pictures.gating_tree
      marker_tiles: $pictures.marker_tiles
  report:
    use: error-study-report
    with:
      pipeline: $pipeline
      tables:
        masks: $tables.masks
        unmatched: $tables.unmatched
        quality_control: $tables.quality_control
        flat_markers: $tables.flat_markers
        cells_kept: $tables.cells_kept
        two_sample: $tables.two_sample
        neighborhoods: $tables.neighborhoods
        kmeans: $tables.kmeans
        kmeans_floor: $tables.kmeans_floor
        leiden: $tables.leiden
        leiden_floor: $tables.leiden_floor
        leiden_counts: $tables.leiden_counts
        doublets_before: $tables.doublets_before
        doublets_after: $tables.doublets_after
        phenotypes: $tables.phenotypes
        phenotype_errors: $tables.phenotype_errors
        phenotype_recall: $tables.phenotype_recall
        confusion: $tables.confusion
        knn_accuracy: $tables.knn_accuracy
        gate_thresholds: $tables.gate_thresholds
        gate_histograms: $tables.gate_histograms
      figures:
        "1": $figures.fig1
        "2": $figures.fig2
        "3": $figures.fig3
        "4": $figures.fig4
        "5": $figures.fig5
        "6": $figures.fig6
        "7": $figures.fig7
        "S1": $figures.figS1
        "S2": $figures.figS2
        "S3": $figures.figS3
        "S4": $figures.figS4
        "S5": $figures.figS5
        "S6": $figures.figS6

outputs:
  tables/masks.csv: $tables.masks
  tables/unmatched.csv: $tables.unmatched
  tables/calibration.csv: { gather: $calibrate.summary, over: all }
  tables/f1_by_iou.csv: { gather: $mask_scores.curve, over: all }
  tables/iou.csv: $tables.iou
  tables/quality_control.csv: $tables.quality_control
  tables/flat_markers.csv: $tables.flat_markers
  tables/cells_kept.csv: $tables.cells_kept
  tables/residuals.csv: $tables.residuals
  tables/correlations.csv: $tables.correlations
  tables/area_ratios.csv: $tables.area_ratios
  tables/two_sample.csv: $tables.two_sample
  tables/neighborhoods.csv: $tables.neighborhoods
  tables/kmeans.csv: $tables.kmeans
  tables/kmeans_floor.csv: $tables.kmeans_floor
  tables/leiden.csv: $tables.leiden
  tables/leiden_floor.csv: $tables.leiden_floor
  tables/leiden_counts.csv: $tables.leiden_counts
  tables/doublets_before.csv: $tables.doublets_before
  tables/doublets_before_floor.csv: $tables.doublets_before_floor
  tables/doublets_after.csv: $tables.doublets_after
  tables/doublets_after_floor.csv: $tables.doublets_after_floor
  tables/phenotypes.csv: $tables.phenotypes
  tables/phenotype_errors.csv: $tables.phenotype_errors
  tables/phenotype_recall.csv: $tables.phenotype_recall
  tables/confusion.csv: $tables.confusion
  tables/wu_palmer.csv: $tables.wu_palmer
  tables/knn_accuracy.csv: $tables.knn_accuracy
  tables/gate_thresholds.csv: $tables.gate_thresholds
  tables/gate_histograms.csv: $tables.gate_histograms
  exports/cells: { from: $export.cells, formats: [h5ad, parquet] }
  exports/mcmicro/{sample}.csv: $export_mcmicro.table
  exports/qupath/{sample}.geojson: $export_outlines.outlines
  exports/masks/{sample}.ome.tiff: { from: $reference.mask, when: $params.exports }
  report.html: $report.report
