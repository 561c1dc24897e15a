name: miriam-pictures
summary: Draws MIRIAM's pictures of one sample.

params:
  image: { type: file, description: "The sample's image." }
  panel: { type: file, default: null, description: "The panel, with channel names and roles." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, if the image does not record it." }
  probabilities: { type: file, description: "The sample's probability maps." }
  nuclei: { type: file, description: "The sample's nuclear mask." }
  membrane: { type: file, description: "The sample's membrane mask." }
  limit: { type: file, description: "The sample's epithelium or tissue mask." }
  watershed: { type: file, description: "The sample's cell mask before resegmentation." }
  mask: { type: file, description: "The sample's final cell mask." }
  reference: { type: file, default: null, description: "The sample's reference mask or border image." }
  leave_out: { type: file, default: null, description: "The region that was used for training." }
  methods: { type: list, description: "The masks of MIRIAM and its baselines." }
  tools: { type: list, default: null, description: "Other tools' masks." }

axes:
  tile: [membrane_stain, nuclear_stain, limit_map, class_map, cells, compartments]
  view: [stages, all_stages, single]

steps:
  stages:
    use: draw-stages
    with:
      image: $params.image
      panel: $params.panel
      pixel_size: $params.pixel_size
      probabilities: $params.probabilities
      nuclei: $params.nuclei
      membrane: $params.membrane
      limit: $params.limit
      watershed: $params.watershed
      mask: $params.mask
      leave_out: $params.leave_out
      stages:
        pick:
          stages: [stains, class_map, masks, watershed, cuts, compartments]
          all_stages:
            [membrane_stain, nuclear_stain, stains, limit_map, membrane_map, nucleus_map, cytoplasm_map, masks, watershed, cuts, cells, compartments]
          single: [$tile]
        at: { view: $view }
      columns: { pick: { stages: 3, all_stages: 4, single: 1 }, at: { view: $view } }
      width: { pick: { stages: 680, all_stages: 680, single: 215 }, at: { view: $view } }
  one_cut:
    use: draw-resegmentation
    with:
      mask: $params.watershed
      membrane: $params.membrane
      nuclei: $params.nuclei
      probabilities: $params.probabilities
      pixel_size: $params.pixel_size
      cells: 1
  cuts:
    use: draw-resegmentation
    with:
      mask: $params.watershed
      membrane: $params.membrane
      nuclei: $params.nuclei
      probabilities: $params.probabilities
      pixel_size: $params.pixel_size
      cells: 4
  methods:
    use: draw-methods
    with:
      image: $params.image
      panel: $params.panel
      pixel_size: $params.pixel_size
      reference: $params.reference
      leave_out: $params.leave_out
      masks: [$params.methods, $params.tools]
  agreement:
    use: draw-agreement
    with:
      image: $params.image
      pixel_size: $params.pixel_size
      reference: $params.reference
      leave_out: $params.leave_out
      masks: [$params.methods, $params.tools]

results:
  stages: { pick: $stages.picture, at: { view: stages } }
  all_stages: { pick: $stages.picture, at: { view: all_stages } }
  membrane_stain: { pick: $stages.picture, at: { view: single, tile: membrane_stain } }
  nuclear_stain: { pick: $stages.picture, at: { view: single, tile: nuclear_stain } }
  limit_map: { pick: $stages.picture, at: { view: single, tile: limit_map } }
  class_map: { pick: $stages.picture, at: { view: single, tile: class_map } }
  cells: { pick: $stages.picture, at: { view: single, tile: cells } }
  compartments: { pick: $stages.picture, at: { view: single, tile: compartments } }
  one_cut: $one_cut.picture
  cuts: $cuts.picture
  methods: $methods.picture
  agreement: $agreement.picture
