name: compare-segmentations
summary: Ranks several masks of the same images, and reports how they differ and whether your claims depend on the choice.

params:
  samples:
    type: file
    default: null
    description: "A sample sheet with sample and image columns, one column per mask, and optional reference, patient, group and area_mm2 columns. Without it, a cohort is simulated."
  masks:
    type: list
    default: [sim-careful, sim-shifted, sim-merged, sim-shrunken]
    description: "The sample sheet columns with the masks to compare. Set it together with samples."
  panel:
    type: file
    default: null
    description: "A panel with channel, name and role columns. Without it, nuclear and membrane stains are recognized by name."
  gates: { type: file, default: null, description: "A gating tree, for comparing cell type shares." }
  manual_gates: { type: file, default: null, description: "scimap manual gates, used instead of fitted thresholds." }
  examples: { type: file, default: null, description: "A table of labeled cells, with sample, cell, x, y and label columns, that refines the types. Each mask matches them by position." }
  claims: { type: file, default: null, description: "A file of claims to test under each mask." }
  impossible: { type: list, default: null, description: "Marker pairs that no cell coexpresses, such as CD3+ CD20+. By default, the known pairs in the panel." }
  drawn: { type: enum, values: [auto, all, part], default: auto, description: "Whether each reference mask covers its whole image or only part." }
  quality_control: { type: boolean, default: true, description: "Drop cells whose area or nuclear intensity is an outlier." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, for densities and scale bars, if the images do not record it." }
  show: { type: string, default: null, description: "The sample shown in the picture. By default, the first." }
  repeated: { type: list, default: [], description: "The sheet's columns in which several samples may have the same file, such as image." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [image, reference, $params.masks]
    optional: [reference, patient, group, area_mm2]
    synonyms:
      patient: [patient, pat, pt, pid, mrn, subject, subj, donor, case, participant, individual, animal, mouse]
      area_mm2: [area]
    distinct: { except: $params.repeated, uniform: [reference, $params.masks] }
    default:
      - { sample: R1, patient: R1, group: responder }
      - { sample: R2, patient: R2, group: responder }
      - { sample: R3, patient: R3, group: responder }
      - { sample: R4, patient: R4, group: responder }
      - { sample: N1, patient: N1, group: non-responder }
      - { sample: N2, patient: N2, group: non-responder }
      - { sample: N3, patient: N3, group: non-responder }
      - { sample: N4, patient: N4, group: non-responder }
  segmentation: $params.masks
  # A second copy of the axis, to compare each mask with each other mask
  against: $params.masks

define:
  # "first" takes the first value that exists, so a simulated value stands in for a missing input.
  image: { first: [$sample.image, $simulate.image] }
  panel: { first: [$params.panel, $simulate.panel] }
  gates: { first: [$params.gates, $simulated_gates.gates] }

  # The mask in the sheet column that the segmentation axis names
  sheet_mask: { pick: $sample, at: { column: $segmentation } }
  all_masks: { gather: $masks.mask, over: [segmentation] }
  pooled_contacts: { gather: $contacts.contacts, over: [sample] }
  pooled_samples: { gather: $describe.sample, over: [sample] }

  first_sample: { first: { gather: $sample, over: all } }
  shown_sample: { first: [$params.show, $first_sample] }

  # The tables that the outputs and later steps share
  tables:
    nuclei: { gather: $count_nuclei.counts, over: all }
    markers: { gather: $image_fit.markers, over: all }
    cells: { gather: $count.counts, over: all }
    agreement: { gather: $agreement.counts, over: all }
    agreement_by_iou: { gather: $agreement.curve, over: all }
    accuracy: { gather: $accuracy.counts, over: all }
    accuracy_by_iou: { gather: $accuracy.curve, over: all }
    coexpression: { gather: $coexpression.pairs, over: all }
    shares: { gather: $shares.shares, over: all }
    claims: { gather: $claims.results, over: all }

steps:
  # Inputs. Without a sample sheet, a cohort is simulated.
  simulate:
    use: simulate-patient
    unless: $params.samples
    with:
      patient: $sample.patient
      sample: $sample
      cd8_factor: { pick: { responder: 3, non-responder: 1 }, at: { group: $sample.group } }
  simulated_masks:
    use: realistic-errors
    unless: $params.samples
    with:
      mask: $simulate.true_mask
      errors:
        pick:
          sim-careful: { merge: 0.01, split: 0.02, size: 1.1, boundary: 0.1 }
          sim-shifted: { merge: 0.01, split: 0.02, size: 1.25, boundary: 0.45 }
          sim-merged: { merge: 0.25, size: 1.1, boundary: 0.1 }
          sim-shrunken: { miss: 0.05, size: 0.78, boundary: 0.1 }
        at: { segmentation: $segmentation }
      seed: $segmentation
  simulated_gates:
    use: gating-tree
    unless: $params.samples
    with: { gates: ../configs/gates/cohort.yaml }
  simulated_claims:
    use: list-claims
    unless: $params.samples
    with: { claims: ../configs/claims/cohort.yaml }

  # Masks
  masks:
    use: check-mask
    with:
      mask: { first: [$sheet_mask, $simulated_masks.mask] }
      image: $sample.image
      pixel_size: $params.pixel_size
  reference:
    use: check-mask
    with:
      mask: { first: [$sample.reference, $simulate.true_mask] }
      image: $sample.image
      pixel_size: $params.pixel_size
  count:
    use: count-cells
    with: { masks: { cells: $masks.mask } }
  agreement:
    use: count-differences
    with:
      reference: { pick: $masks.mask, at: { segmentation: $against } }
      masks: $all_masks
      drawn: all
  accuracy:
    use: count-differences
    with: { reference: $reference.mask, masks: $all_masks, drawn: $params.drawn }
  image_fit:
    use: fit-to-image
    with:
      image: $image
      panel: $panel
      mask: $masks.mask
  nuclei:
    use: detect-distinct-nuclei
    with: { image: $image, panel: $panel }
  count_nuclei:
    use: count-nuclei
    with: { image: $image, panel: $panel, nuclei: $nuclei.nuclei, mask: $masks.mask }
  rank:
    use: rank-masks
    with: { nuclei: $tables.nuclei, markers: $tables.markers, accuracy: $tables.accuracy }

  # Cells. Each mask is analyzed independently of the others.
  features:
    use: featurize
    with: { image: $image, panel: $panel, mask: $masks.mask }
  quality:
    use: quality-control
    when: $params.quality_control
    with: { cells: $features.cells }
  pooled:
    use: concat
    keep: false
    with: { tables: { gather: { first: [$quality.cells, $features.cells] }, over: [sample] } }
  phenotype:
    use: phenotype
    with:
      cells: $pooled.cells
      gates: $gates
      manual_gates: $params.manual_gates
      examples: $params.examples
      contacts: $pooled_contacts
  coexpression:
    use: count-coexpression
    with: { cells: $pooled.cells, gates: $gates, pairs: $params.impossible }

  # Claims
  contacts:
    use: cell-contacts
    keep: false
    with: { mask: $masks.mask }
  describe:
    use: describe-sample
    with:
      image: $image
      patient: $sample.patient
      group: $sample.group
      area_mm2: $sample.area_mm2
      pixel_size: $params.pixel_size
  shares:
    use: type-shares
    when: $gates
    with:
      cells: $pooled.cells
      labels: $phenotype.labels
      gates: $gates
      samples: $pooled_samples
  claims:
    use: test-claims
    with:
      claims: { first: [$params.claims, $simulated_claims.claims] }
      cells: $pooled.cells
      labels: $phenotype.labels
      gates: $gates
      samples: $pooled_samples
      contacts: $pooled_contacts
      types: $phenotype.types
      staining: $phenotype.staining

  # Presentation
  outlines:
    use: draw-methods
    with:
      image: $image
      panel: $panel
      masks: $all_masks
      reference: $reference.mask
      cells_across: 10
      pixel_size: $params.pixel_size
  figures:
    use: compare-segmentations/figures.yaml
    with:
      outlines: { pick: $outlines.picture, at: { sample: $shown_sample } }
      markers: $tables.markers
      agreement_by_iou: $tables.agreement_by_iou
      accuracy_by_iou: $tables.accuracy_by_iou
      coexpression: $tables.coexpression
      counts: $tables.cells
      shares: $tables.shares
  report:
    use: segmentations-report
    with:
      pipeline: $pipeline
      tables:
        ranking: $rank.ranking
        comparisons: $rank.comparisons
        markers: $tables.markers
        cells: $tables.cells
        agreement: $tables.agreement
        agreement_by_iou: $tables.agreement_by_iou
        accuracy: $tables.accuracy
        accuracy_by_iou: $tables.accuracy_by_iou
        coexpression: $tables.coexpression
        claims: $tables.claims
      figures:
        outlines: $figures.outlines
        accuracy: $figures.accuracy
        image_fit: $figures.image_fit
        agreement: $figures.agreement
        cells: $figures.cells

outputs:
  tables/ranking.csv: $rank.ranking
  tables/comparisons.csv: $rank.comparisons
  tables/nuclei.csv: $tables.nuclei
  tables/markers.csv: $tables.markers
  tables/cells.csv: $tables.cells
  tables/agreement.csv: $tables.agreement
  tables/agreement_by_iou.csv: $tables.agreement_by_iou
  tables/accuracy.csv: $tables.accuracy
  tables/accuracy_by_iou.csv: $tables.accuracy_by_iou
  tables/coexpression.csv: $tables.coexpression
  tables/shares.csv: $tables.shares
  tables/types.csv: { gather: $phenotype.types, over: all }
  tables/claims.csv: $tables.claims
  nuclei/{sample}.tiff: $nuclei.nuclei
  report.html: $report.report
