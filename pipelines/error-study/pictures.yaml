name: error-study-pictures
summary: Draws the error study's diagrams, and its pictures of one sample.

params:
  graph: { type: list, description: "The error study's $pipeline.graph." }
  image: { type: file, description: "The sample's image." }
  panel: { type: file, default: null, description: "The panel, with channel names and roles." }
  reference: { type: file, description: "The sample's reference mask." }
  masks: { type: list, description: "One perturbed mask for each F1 level." }
  gates: { type: file, default: null, description: "The gating tree." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, for scale bars." }

steps:
  workflow:
    use: draw-workflow
    with: { graph: $params.graph, omit: [pictures, figures, report] }
  outlines:
    use: draw-outlines
    with:
      image: $params.image
      panel: $params.panel
      reference: $params.reference
      masks: $params.masks
      pixel_size: $params.pixel_size
      cells_across: 5
      label: F1 {f1}%
      colors: { 70: "#4477AA", 80: "#EE6677", 90: "#228833", 100: "#CCBB44" }
  transformations:
    use: draw-transformations
    with: { mask: $params.reference }
  gating_tree:
    use: draw-gates
    with: { gates: $params.gates }
  marker_tiles:
    use: draw-markers
    with: { image: $params.image, panel: $params.panel, mask: $params.reference, pixel_size: $params.pixel_size }

results:
  workflow: $workflow.picture
  outlines: $outlines.picture
  transformations: $transformations.picture
  gating_tree: $gating_tree.picture
  marker_tiles: $marker_tiles.picture
