name: robustness
summary: Tests whether your claims are robust to segmentation error, or could be artifacts of it.

params:
  # The study
  samples: { type: file, default: null, description: "A sample sheet with sample and image columns, and optional mask, patient and group. Without it or a table, a cohort is simulated." }
  panel: { type: file, default: null, description: "A panel with channel, name and role columns. Without it, every channel is a marker." }
  claims: { type: file, default: null, description: "A file of claims to test. Without it, only cell type shares are reported." }
  group: { type: string, default: null, description: "The column of the sheet or table that has each sample's group, if it is not named group." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, for densities and scale bars, if the images do not record it." }
  repeated: { type: list, default: [], description: "The sheet's columns in which several samples may have the same file, such as image." }

  # Cell types
  gates: { type: file, default: null, description: "A gating tree. Without it, cell types are marker rules such as CD3+." }
  manual_gates: { type: file, default: null, description: "scimap manual gates, used instead of fitted thresholds." }
  examples: { type: file, default: null, description: "A table of labeled cells, with sample, cell and label columns, that refines the types of the gating tree." }
  labels: { type: string, default: null, description: "The column of your cell table that has each cell's type, used instead of gating." }

  # Segmentation errors
  own_f1: { type: number, default: null, description: "The F1 of your masks against an independent segmentation, in percent. By default, it is estimated for each sample." }
  f1: { type: list, default: [70, 90], description: "Further F1 levels at which to perturb the masks, in percent, besides their own." }
  f1_rule: { type: enum, values: [matched, paper], default: matched, description: "The definition of F1." }
  replicates: { type: integer, default: 10, description: "The number of perturbed masks per F1 level." }
  calibration: { type: boolean, default: false, description: "Run the calibrate step. The configs warp and realistic-errors need it, and set it." }
  stability: { type: boolean, default: true, description: "Score the stability of each cell and cluster." }
  remedies: { type: boolean, default: true, description: "Rank alternative ways of measuring each cell's markers." }

  # Images. The last two apply to segflow's own segmentation.
  quality_control: { type: boolean, default: true, description: "Drop cells whose area or nuclear intensity is an outlier." }
  hot_pixels: { type: number, default: null, description: "Clip pixels that exceed all their neighbors by more than this value. 50 suits IMC." }
  network: { type: file, default: null, description: "The segment.network of an earlier run, used instead of the pretrained network." }
  nucleus_diameter: { type: number, default: null, description: "The typical diameter of a nucleus in pixels. By default, it is estimated for each image." }

  # Cell tables. A sheet column named like one of the three files gives each sample its own.
  table: { type: file, default: null, description: "A table of the cells of all samples, with centroids, and markers or labels." }
  marker_table: { type: file, default: null, description: "The cells' markers, if they are in a separate table." }
  label_table: { type: file, default: null, description: "The cells' labels, if they are in a separate table." }
  markers: { type: list, default: null, description: "The table's marker columns. By default, all columns detected as markers." }
  ignore: { type: list, default: [], description: "The table's columns that are not markers, such as nuclear stains." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [image, mask, nuclei, training_mask, exclude, table, marker_table, label_table]
    optional: [image, mask, nuclei, training_mask, exclude, table, marker_table, label_table, patient, group, area_mm2]
    synonyms:
      patient: [patient, pat, pt, pid, mrn, subject, subj, donor, case, participant, individual, animal, mouse]
      area_mm2: [area]
      mask: [mask, segmentation, seg]
    distinct: { except: [$params.repeated, exclude, table, marker_table, label_table], uniform: [mask, nuclei] }
    default_unless: $params.table
    default:
      - { sample: R1a, patient: R1, group: responder }
      - { sample: R1b, patient: R1, group: responder }
      - { sample: R1c, patient: R1, group: responder }
      - { sample: R2, patient: R2, group: responder }
      - { sample: R3, patient: R3, group: responder }
      - { sample: R4, patient: R4, group: responder }
      - { sample: N1, patient: N1, group: non-responder }
      - { sample: N2, patient: N2, group: non-responder }
      - { sample: N3, patient: N3, group: non-responder }
      - { sample: N4, patient: N4, group: non-responder }
  # Perturbed masks are made at each sample's own F1, which is known only at run time, and at the fixed levels of f1.
  level: [own, fixed]
  f1: $params.f1
  replicate: { count: $params.replicates }
  # The side axis runs reference and perturbed masks through the same steps, so both always use the same settings.
  side: [reference, perturbed]

define:
  # "first" takes the first value that exists, so a simulated value stands in for a missing input.
  user_data: { first: [$params.samples, $params.table] }
  image: { first: [$hot_pixels.image, $sample.image, $simulate.image] }
  panel: { first: [$params.panel, $simulate.panel] }
  gates: { first: [$params.gates, $simulated_gates.gates] }
  stated_claims: { first: [$params.claims, $simulated_claims.claims] }

  # A perturbation aims either at a fixed F1 or at the sample's own accuracy.
  target_f1: { pick: { own: null, fixed: $f1 }, at: { level: $level } }
  target_accuracy: { pick: { own: $assess.accuracy, fixed: null }, at: { level: $level } }
  level_name: { pick: { own: own, fixed: $f1 }, at: { level: $level } }
  mask: { pick: { reference: $reference.mask, perturbed: $perturb.mask }, at: { side: $side } }

  # Cells are measured on the images or, without images, read from the user's table, which has no perturbed side.
  filtered_cells: { first: [$quality.cells, $exclude.cells, $features.cells] }
  measured_cells: { pick: $pooled.cells, at: { side: reference } }
  table_cells: { pick: { reference: $cohort.cells, perturbed: null }, at: { side: $side } }
  table_labels: { pick: { reference: $existing.labels, perturbed: null }, at: { side: $side } }
  cells: { first: [$pooled.cells, $table_cells] }
  labels: { first: [$phenotype.labels, $transfer.labels, $table_labels] }
  pooled_contacts: { gather: $contacts.contacts, over: [sample] }
  reference_cells: { pick: $cells, at: { side: reference } }
  reference_labels: { pick: $labels, at: { side: reference } }
  reference_contacts: { pick: $pooled_contacts, at: { side: reference } }

  # The tables that the outputs and later steps share
  tables:
    claims: { pick: $claims.results, at: { side: reference } }
    claims_replicates: { gather: { pick: $claims.results, at: { side: perturbed, level: fixed } }, over: all }
    claims_own: { gather: { pick: $claims.results, at: { side: perturbed, level: own } }, over: all }
    claims_units: { pick: $claims.units, at: { side: reference } }
    neighborhoods: { pick: $neighborhoods.neighborhoods, at: { side: reference } }
    types: { pick: $phenotype.types, at: { side: reference } }
    shares: { pick: $shares.shares, at: { side: reference } }
    shares_replicates: { gather: { pick: $shares.shares, at: { side: perturbed, level: fixed } }, over: all }
    shares_own: { gather: { pick: $shares.shares, at: { side: perturbed, level: own } }, over: all }
    masks: { gather: { pick: $mask_scores.scores, at: { level: fixed } }, over: all }
    unmatched: { gather: { pick: $mask_scores.counts, at: { level: fixed } }, over: all }
    own_f1: { gather: $assess.accuracy, over: [sample] }
    flat_markers: { gather: $flat_markers.markers, over: all }
    gate_thresholds: { pick: $phenotype.thresholds, at: { side: reference } }
    gate_histograms: { pick: $phenotype.histograms, at: { side: reference } }

steps:
  # The simulated cohort, and the images
  simulate:
    use: simulate-patient
    unless: $user_data
    with:
      patient: $sample.patient
      sample: $sample
      cd8_factor: { pick: { responder: 3, non-responder: 1 }, at: { group: $sample.group } }
  simulated_gates:
    use: gating-tree
    unless: $user_data
    with: { gates: ../configs/gates/cohort.yaml }
  simulated_claims:
    use: list-claims
    unless: $user_data
    with: { claims: ../configs/claims/cohort.yaml }
  hot_pixels:
    use: filter-hot-pixels
    when: $params.hot_pixels
    with: { image: { first: [$sample.image, $simulate.image] }, threshold: $params.hot_pixels }

  # Samples, and the cells of the user's tables
  describe:
    use: describe-sample
    with:
      image: $image
      patient: $sample.patient
      group: $sample.group
      area_mm2: $sample.area_mm2
      pixel_size: $params.pixel_size
      exclude: $sample.exclude
      columns: $sample.*
  cohort:
    use: assemble-cohort
    with:
      samples: { gather: $describe.sample, over: [sample] }
      table: { first: [$params.table, { gather: $sample.table, over: [sample] }] }
      marker_table: { first: [$params.marker_table, { gather: $sample.marker_table, over: [sample] }] }
      label_table: { first: [$params.label_table, { gather: $sample.label_table, over: [sample] }] }
      exclude: { gather: $sample.exclude, over: [sample] }
      segmented: { gather: $segment.summary, over: [sample] }
      gates: $params.gates
      labels: $params.labels
      group: $params.group
      markers: $params.markers
      ignore: $params.ignore
      pixel_size: $params.pixel_size

  # Masks
  segment:
    use: robustness/segment.yaml
    when: $params.samples
    with:
      sample: $sample
      image: $image
      panel: $params.panel
      mask: $sample.mask
      training_mask: $sample.training_mask
      network: $params.network
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter
  reference:
    use: check-mask
    with:
      mask: { first: [$sample.mask, $simulate.mask, $segment.mask] }
      image: $sample.image
      pixel_size: $params.pixel_size
  assess:
    use: assess-mask
    with:
      mask: $reference.mask
      image: $image
      panel: $panel
      network: $segment.network
      pixel_size: $params.pixel_size
      nucleus_diameter: $params.nucleus_diameter
      own_f1: $params.own_f1
  cohort_size:
    use: classify-cohort
    when: $params.calibration
    with: { samples: { gather: $sample, over: [sample] } }
  calibrate:
    use: calibrate
    when: $params.calibration
    with:
      mask: $reference.mask
      f1: $target_f1
      accuracy: $target_accuracy
      rule: $params.f1_rule
      cohort_size: $cohort_size.size
  perturb:
    use: plausible-errors
    with:
      mask: $reference.mask
      coarse: $assess.coarse
      fine: $assess.fine
      risks: $assess.risks
      f1: $target_f1
      accuracy: $target_accuracy
      rule: $params.f1_rule
      replicate: $replicate
      seed: [$level_name, $replicate]
  mask_scores:
    use: compare-masks
    with: { reference: $reference.mask, mask: $perturb.mask }

  # Cells. Each mask is analyzed independently of the others, with all of its cells.
  features:
    use: featurize
    with:
      image: $image
      panel: $panel
      mask: $mask
  flat_markers:
    use: flat-markers
    with: { cells: { pick: $features.cells, at: { side: reference } } }
  exclude:
    use: exclude-cells
    with: { cells: $features.cells, regions: $sample.exclude }
  quality:
    use: quality-control
    when: $params.quality_control
    with: { cells: { first: [$exclude.cells, $features.cells] } }
  pooled:
    use: concat
    keep: false
    with: { tables: { gather: $filtered_cells, over: [sample] } }
  contacts:
    use: cell-contacts
    keep: false
    with: { mask: $mask }

  # Types, by gating or from the user's labels. Without images, the cells are the table's, and none are perturbed.
  phenotype:
    use: phenotype
    unless: $params.labels
    with:
      cells: $cells
      contacts: $pooled_contacts
      reference: $reference_cells
      reference_contacts: $reference_contacts
      gates: $gates
      manual_gates: $params.manual_gates
      examples: $params.examples
  existing:
    use: select-labels
    when: $params.labels
    with: { cells: $reference_cells, table: $cohort.cells, column: $params.labels }
  transfer:
    use: learn-types
    with:
      cells: $pooled.cells
      contacts: $pooled_contacts
      reference: $reference_cells
      reference_contacts: $reference_contacts
      examples: $existing.labels

  # Claims
  claims:
    use: test-claims
    with:
      claims: $stated_claims
      cells: $cells
      labels: $labels
      gates: $gates
      samples: $cohort.samples
      contacts: $pooled_contacts
      types: $phenotype.types
      staining: { first: [$phenotype.staining, $transfer.staining] }
      neighborhoods: $tables.neighborhoods
      permutations: { pick: { reference: 1000, perturbed: 0 }, at: { side: $side } }
      spillover: { pick: { reference: true, perturbed: false }, at: { side: $side } }
  neighborhoods:
    use: find-neighborhoods
    with: { claims: $stated_claims, cells: $cells, labels: $labels, gates: $gates, samples: $cohort.samples }
  verdicts:
    use: judge-claims
    with:
      reference: $tables.claims
      own: $tables.claims_own
      accuracy: $tables.own_f1
      replicates: $tables.claims_replicates
  shares:
    use: type-shares
    with: { cells: $cells, labels: $labels, gates: $gates, samples: $cohort.samples }

  # Stability and remedies, at each sample's own F1
  stability:
    use: robustness/stability.yaml
    when: [$params.stability, $measured_cells]
    with:
      sample: $sample
      side: $side
      replicate: $replicate
      accuracy: $tables.own_f1
      image: $image
      panel: { first: { gather: $panel, over: [sample] } }
      mask: { pick: $mask, at: { level: own } }
      cells: { pick: $pooled.cells, at: { level: own } }
      types: { pick: $labels, at: { level: own } }
      gates: $gates
      pixel_size: $params.pixel_size
  remedies:
    use: robustness/remedies.yaml
    when: [$params.remedies, $measured_cells]
    with:
      sample: $sample
      side: $side
      replicate: $replicate
      accuracy: $tables.own_f1
      image: $image
      panel: $panel
      mask: { pick: $mask, at: { level: own } }
      nuclei: $sample.nuclei
      exclude: $sample.exclude
      gates: $gates
      manual_gates: $params.manual_gates
      examples: $params.examples
      labels: $existing.labels
      clusters: $stability.clusters
      truth: { gather: $simulate.types, over: [sample] }
      claims: $stated_claims
      neighborhoods: $tables.neighborhoods
      samples: $cohort.samples
      contacts: { pick: $pooled_contacts, at: { level: own } }
      quality_control: $params.quality_control
      pixel_size: $params.pixel_size

  # Presentation
  cell_types:
    use: tabulate-types
    with:
      cells: $reference_cells
      labels: $reference_labels
      gates: $gates
      samples: $cohort.samples
  tissue:
    use: draw-tissue
    with:
      cells: $reference_cells
      labels: $reference_labels
      gates: $gates
      samples: $cohort.samples
      masks: { gather: $reference.mask, over: [sample] }
      types: $tables.types
      claims: $stated_claims
      units: $tables.claims_units
      neighborhoods: $tables.neighborhoods
  figure:
    use: draw-claims
    with:
      verdicts: $verdicts.verdicts
      reference: $tables.claims
      own: $tables.claims_own
      replicates: $tables.claims_replicates
      units: $tables.claims_units
  report:
    use: robustness-report
    with:
      pipeline: $pipeline
      tables:
        verdicts: $verdicts.verdicts
        claims_by_f1: $verdicts.levels
        claims: $tables.claims
        claims_replicates: $tables.claims_replicates
        claims_own: $tables.claims_own
        claims_units: $tables.claims_units
        shares: $tables.shares
        shares_own: $tables.shares_own
        own_f1: $tables.own_f1
        shares_replicates: $tables.shares_replicates
        samples: $cohort.samples
        notes: $cohort.notes
        masks: $tables.masks
        unmatched: $tables.unmatched
        flat_markers: $tables.flat_markers
        gate_thresholds: $tables.gate_thresholds
        gate_histograms: $tables.gate_histograms
      tissue: $tissue.claims
      sections: { types: $tissue.section, stability: $stability.section, remedies: $remedies.section }

outputs:
  report.html: $report.report
  verdict.txt: { from: $report.summary, show: true }
  figures/claims: { from: $figure.figure, formats: [svg, png, pdf] }
  masks/{sample}.tiff: $segment.mask
  segment.network: $segment.trained
  tables/verdicts.csv: $verdicts.verdicts
  tables/claims_by_f1.csv: $verdicts.levels
  tables/claims.csv: $tables.claims
  tables/claims_replicates.csv: $tables.claims_replicates
  tables/claims_own.csv: $tables.claims_own
  tables/claims_units.csv: $tables.claims_units
  tables/claims_images.csv: { pick: $claims.images, at: { side: reference } }
  tables/neighborhoods.csv: $tables.neighborhoods
  tables/cells.csv: $cell_types.cells
  tables/sample_counts.csv: $cell_types.counts
  tables/types.csv: $tables.types
  tables/shares.csv: $tables.shares
  tables/shares_replicates.csv: $tables.shares_replicates
  tables/shares_own.csv: $tables.shares_own
  tables/samples.csv: $cohort.samples
  tables/masks.csv: $tables.masks
  tables/unmatched.csv: $tables.unmatched
  tables/calibration.csv: { gather: { pick: $calibrate.summary, at: { level: fixed } }, over: all }
  tables/own_f1.csv: $tables.own_f1
  tables/flat_markers.csv: $tables.flat_markers
  tables/gate_thresholds.csv: $tables.gate_thresholds
  tables/gate_histograms.csv: $tables.gate_histograms
