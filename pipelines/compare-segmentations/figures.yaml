name: compare-segmentations-figures
summary: Draws the figures of compare-segmentations from its tables.

params:
  outlines: { type: file, description: "Each mask's outlines on one crop." }
  markers: { type: file, description: "Each mask's image fit for each marker." }
  agreement_by_iou: { type: file, description: "The F1 of each pair of masks at each IoU threshold." }
  accuracy_by_iou: { type: file, default: null, description: "Each mask's F1 against the reference." }
  counts: { type: file, description: "Each mask's cell count in each sample." }
  coexpression: { type: file, description: "Counts of cells that coexpress impossible marker pairs." }
  shares: { type: file, default: null, description: "The share of each cell type." }

define:
  formats: [svg, png, pdf, csv]
  percent_axis: { include: [0, 100] }
  labels:
    segmentation: Mask
    against: Against
    iou: IoU threshold
    f1: F1 (%)
    marker: Marker
    fit: Fit to the image (%)
    outside: Stain outside cells (%)
    cells: Cells in a sample
    pair: Pair of markers
    share: Cells with both (%)
    type: Cell type
    percent: Share of cells (%)

steps:
  outlines:
    use: plot-pictures
    with:
      title: The masks on one crop
      caption: Look before you trust a score. Outlines should follow the cells, with one nucleus in each.
      pictures: { outlines: $params.outlines }
      columns: 1
      panels: [{ kind: picture }]
  accuracy:
    use: plot
    with:
      title: Accuracy against the reference
      caption: Medians over samples. A higher IoU asks for a closer match of the outlines.
      tables: { curve: $params.accuracy_by_iou }
      labels: $labels
      columns: 1
      panels: [{ kind: lines, x: iou, y: f1, color: segmentation, y_axis: $percent_axis }]
  image_fit:
    use: plot
    with:
      title: How well each mask explains each marker
      caption: Medians over samples, with their median absolute deviations.
      tables: { markers: $params.markers }
      labels: $labels
      columns: 1
      height: 36
      panels:
        - { kind: bars, x: marker, y: fit, color: segmentation, percent: true, caption: Higher is better. }
        - kind: bars
          x: marker
          y: outside
          color: segmentation
          percent: true
          caption: The share of stained pixels that are in no cell. Oversized masks do best at this, and a stain of the matrix belongs outside.
  agreement:
    use: plot
    with:
      title: How the masks differ from each other
      tables: { curve: $params.agreement_by_iou }
      labels: $labels
      columns: 1
      height: 32
      panels:
        - kind: lines
          x: iou
          y: f1
          color: segmentation
          facet: against
          x_axis: { scale: category }
          y_axis: $percent_axis
          caption: The share of cells on which two masks agree, as the median over samples. Each mask matches itself at 100.
  cells:
    use: plot
    with:
      title: The cells that each mask gives
      tables: { counts: $params.counts, coexpression: $params.coexpression, shares: $params.shares }
      labels: $labels
      skip_missing: true
      height: 36
      panels:
        - { kind: bars, table: counts, x: segmentation, y: cells, color: segmentation, caption: The median over samples. }
        - kind: bars
          table: coexpression
          x: pair
          y: share
          color: segmentation
          percent: true
          caption: Of the cells that are positive for either marker of an impossible pair, the share that have both.
        - { kind: bars, table: shares, span: 2, x: type, y: percent, color: segmentation, caption: A type's share includes its subtypes. }

outputs:
  outlines: { from: $outlines.figure, formats: $formats }
  accuracy: { from: $accuracy.figure, formats: $formats }
  image_fit: { from: $image_fit.figure, formats: $formats }
  agreement: { from: $agreement.figure, formats: $formats }
  cells: { from: $cells.figure, formats: $formats }

results:
  outlines: $outlines.figure
  accuracy: $accuracy.figure
  image_fit: $image_fit.figure
  agreement: $agreement.figure
  cells: $cells.figure
