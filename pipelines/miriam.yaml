name: miriam
summary: Segments cells from raw channels by MIRIAM's method, measures their compartments and shapes, and scores the result.

params:
  samples:
    type: file
    default: null
    description: "A sample sheet with sample and image columns. Without it, colon is simulated."
  panel:
    type: file
    default: null
    description: "A panel with channel, name and role columns. Automatic training requires nuclear and membrane roles."
  hot_pixels: { type: number, default: null, description: "Clip pixels that exceed all their neighbors by more than this value. 50 suits IMC." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, if the images do not record it." }
  classifier: { type: file, default: null, description: "The pixels.classifier of an earlier run, used instead of training." }
  goblet: { type: string, default: null, description: "A goblet cell marker, such as Mucin 2." }
  compare: { type: list, default: [], description: "Sample sheet columns with other tools' masks, which are also scored." }
  probabilities: { type: boolean, default: false, description: "Write each sample's probability maps." }
  ablation: { type: boolean, default: true, description: "Retrain without each marker, if there is a reference." }
  shapes: { type: boolean, default: true, description: "Compute a shape code for each cell." }
  maps: { type: boolean, default: true, description: "Compute the t-SNE maps of markers and of shape codes." }
  figures: { type: boolean, default: true, description: "Draw the figures." }
  show: { type: string, default: null, description: "The sample shown in the pictures. By default, the first." }
  map_marker: { type: string, default: null, description: "The marker that colors Figure 3. By default, the first." }
  mass_cytometry: { type: string, default: null, description: "The IMC or MIBI sample shown in Figure S7." }
  exports: { type: boolean, default: true, description: "Export the cells for scanpy, scimap and QuPath." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: [image, reference, $params.compare]
    optional: [reference, goblet]
    default: [{ sample: simulated-1, goblet: Muc2 }, { sample: simulated-2, goblet: Muc2 }]
  method: [MIRIAM, Watershed, Voronoi, Expansion, Network]
  tool: { values: $params.compare, column: method }

define:
  # "first" takes the first value that exists, so a simulated value stands in for a missing input.
  image: { first: [$hot_pixels.image, $sample.image, $simulate.image] }
  panel: { first: [$params.panel, $simulate.panel] }
  reference_mask: { first: [$reference.mask, $simulate.mask] }
  goblet: { first: [$params.goblet, $sample.goblet] }

  # Scores omit the training region. As in the paper, the simulated colon is scored only in its epithelium.
  unscored_region: { first: [$segment.trained_part, $simulate.not_epithelium] }
  # The network finds stromal cells by itself. The other methods take MIRIAM's.
  method_mask: { first: [$with_stroma.mask, $network.mask] }
  pooled_shapes: { gather: $cell_shapes.shapes, over: [sample] }

  first_sample: { first: { gather: $sample, over: all } }
  shown_sample: { first: [$params.show, $first_sample] }
  # The shown sample may have no reference, and therefore no picture of agreement.
  first_agreement: { first: { gather: $pictures.agreement, over: all } }

  # The tables that the outputs, the figures and the report share
  tables:
    counts: { gather: $count.counts, over: all }
    ablation: { first: { gather: $ablate.scores, over: [sample] } }

steps:
  # Inputs. Without a sample sheet, colon is simulated.
  simulate:
    use: simulate-colon
    unless: $params.samples
    with: { seed: $sample, cells: 1000, pixel_size: $params.pixel_size }
  hot_pixels:
    use: filter-hot-pixels
    when: $params.hot_pixels
    with: { image: { first: [$sample.image, $simulate.image] }, threshold: $params.hot_pixels }

  # Cells
  segment:
    use: miriam/segment.yaml
    with:
      samples: $params.samples
      image: $image
      panel: $panel
      pixel_size: $params.pixel_size
      classifier: $params.classifier
      goblet: $goblet
  count:
    use: count-cells
    with:
      masks:
        nuclei: $segment.nuclei
        watershed: $segment.watershed
        resegmented: $segment.resegmented
        stromal: $segment.stroma
        cells: $segment.mask
  measure:
    use: compartments
    with:
      image: $image
      panel: $panel
      mask: $segment.mask
      nuclei: $segment.nuclei
      regions: $segment.regions
      pixel_size: $params.pixel_size
      position: $sample
  pooled:
    use: concat
    keep: false
    with: { tables: { gather: $measure.cells, over: [sample] } }
  pooled_means:
    use: concat
    keep: false
    with: { tables: { gather: $measure.means, over: [sample] } }

  # Accuracy. The baselines use MIRIAM's nuclei and stromal cells.
  voronoi:
    use: voronoi
    with: { nuclei: $segment.nuclei, limit: $segment.limit }
  expansion:
    use: expand-nuclei
    with: { nuclei: $segment.nuclei, limit: $segment.limit, pixel_size: $params.pixel_size }
  # The pretrained network takes the place of the paper's Mesmer. MIRIAM itself may have no nuclear channel to offer it.
  network:
    use: segment
    with: { image: $image, panel: $panel, pixel_size: $params.pixel_size, allow_empty: true }
  with_stroma:
    use: combine-masks
    with:
      cells:
        pick:
          MIRIAM: $segment.resegmented
          Watershed: $segment.watershed
          Voronoi: $voronoi.mask
          Expansion: $expansion.mask
          Network: null
        at: { method: $method }
      stroma: $segment.stroma
      probabilities: $segment.probabilities
  reference:
    use: check-mask
    with: { mask: $sample.reference, image: $sample.image, pixel_size: $params.pixel_size, allow_borders: true }
  tool_masks:
    use: check-mask
    with: { mask: { pick: $sample, at: { column: $tool } }, image: $sample.image, pixel_size: $params.pixel_size }
  score:
    use: compare-borders
    when: $reference_mask
    with:
      reference: $reference_mask
      mask: $method_mask
      skip_empty:
        pick: { MIRIAM: false, Watershed: false, Voronoi: false, Expansion: false, Network: true }
        at: { method: $method }
      leave_out: $unscored_region
  score_tools:
    use: compare-borders
    when: $reference_mask
    with:
      reference: $reference_mask
      mask: $tool_masks.mask
      leave_out: $unscored_region
  accuracy:
    use: concat
    with: { tables: [{ gather: $score.scores, over: all }, { gather: $score_tools.scores, over: all }] }
  accuracy_by_tile:
    use: concat
    with: { tables: [{ gather: $score.tiles, over: all }, { gather: $score_tools.tiles, over: all }] }
  accuracy_by_cell:
    use: concat
    with: { tables: [{ gather: $score.cells, over: all }, { gather: $score_tools.cells, over: all }] }
  ablate:
    use: ablate-markers
    when: $params.ablation
    with:
      training: $segment.training
      image: $image
      panel: $panel
      reference: $reference_mask
      leave_out: $unscored_region
      goblet: $goblet
      pixel_size: $params.pixel_size

  # Shapes and maps
  cell_shapes:
    use: cell-shapes
    when: $params.shapes
    with: { mask: $segment.mask }
  autoencoder:
    use: shape-autoencoder
    with: { shapes: $pooled_shapes }
  transform:
    use: transform
    when: $params.maps
    keep: false
    with: { cells: $pooled.cells, method: arcsinh }
  marker_map:
    use: tsne
    with: { cells: $transform.cells, most_cells: 20000 }
  shape_map:
    use: tsne
    when: $params.maps
    with: { cells: $autoencoder.codes, color_by: $transform.cells, leave_out: trained, most_cells: 20000 }

  # Exports
  export_mcmicro:
    use: mcmicro-table
    when: $params.exports
    keep: false
    with: { cells: $measure.cells, mask: $segment.mask }
  export_outlines:
    use: cell-outlines
    when: $params.exports
    keep: false
    with: { mask: $segment.mask, cells: $measure.cells, class_by: region, markers: false }

  # Presentation
  pictures:
    use: miriam/pictures.yaml
    with:
      image: $image
      panel: $panel
      pixel_size: $params.pixel_size
      probabilities: $segment.probabilities
      nuclei: $segment.nuclei
      membrane: $segment.membrane
      limit: $segment.limit
      watershed: $segment.watershed
      mask: $segment.mask
      reference: $reference_mask
      leave_out: $unscored_region
      methods: { gather: $method_mask, over: [method] }
      tools: { gather: $tool_masks.mask, over: [tool] }
  figures:
    use: miriam/figures.yaml
    when: $params.figures
    with:
      stages: { pick: $pictures.stages, at: { sample: $shown_sample } }
      all_stages: { pick: $pictures.all_stages, at: { sample: $shown_sample } }
      one_cut: { pick: $pictures.one_cut, at: { sample: $shown_sample } }
      cuts: { pick: $pictures.cuts, at: { sample: $shown_sample } }
      membrane_stain: { pick: $pictures.membrane_stain, at: { sample: $shown_sample } }
      nuclear_stain: { pick: $pictures.nuclear_stain, at: { sample: $shown_sample } }
      limit_map: { pick: $pictures.limit_map, at: { sample: $shown_sample } }
      class_map: { pick: $pictures.class_map, at: { sample: $shown_sample } }
      cells: { pick: $pictures.cells, at: { sample: $shown_sample } }
      compartments: { pick: $pictures.compartments, at: { sample: $shown_sample } }
      methods: { pick: $pictures.methods, at: { sample: $shown_sample } }
      agreement: { first: [{ pick: $pictures.agreement, at: { sample: $shown_sample } }, $first_agreement] }
      mass_cytometry: { pick: $pictures.all_stages, at: { sample: $params.mass_cytometry } }
      by_tile: $accuracy_by_tile.cells
      by_cell: $accuracy_by_cell.cells
      ablation: $tables.ablation
      shapes: $pooled_shapes
      codes: $autoencoder.codes
      marker_map: $marker_map.embedding
      shape_map: $shape_map.embedding
      map_marker: $params.map_marker
  report:
    use: miriam-report
    with:
      pipeline: $pipeline
      tables:
        counts: $tables.counts
        accuracy: $accuracy.cells
        accuracy_by_tile: $accuracy_by_tile.cells
        ablation: $tables.ablation
        shape_scores: $autoencoder.scores
      figures:
        "1": $figures.fig1
        "2": $figures.fig2
        "3": $figures.fig3
        "S1": $figures.figS1
        "S2": $figures.figS2
        "S3": $figures.figS3
        "S4": $figures.figS4
        "S5": $figures.figS5
        "S6": $figures.figS6
        "S7": $figures.figS7

outputs:
  masks/{sample}.tiff: $segment.mask
  probabilities/{sample}.tiff: { from: $segment.probabilities, when: $params.probabilities }
  pixels.classifier: $segment.classifier
  tables/cells.csv: $pooled.cells
  tables/cell_means.csv: $pooled_means.cells
  tables/miriam/PosStats_{sample}.csv: $measure.miriam
  tables/counts.csv: $tables.counts
  tables/accuracy.csv: $accuracy.cells
  tables/accuracy_by_tile.csv: $accuracy_by_tile.cells
  tables/accuracy_by_cell.csv: $accuracy_by_cell.cells
  tables/ablation.csv: $tables.ablation
  tables/shape_codes.csv: $autoencoder.codes
  tables/shape_scores.csv: $autoencoder.scores
  tables/marker_map.csv: $marker_map.embedding
  tables/shape_map.csv: $shape_map.embedding
  exports/cells: { from: $pooled.cells, formats: [h5ad, parquet], when: $params.exports }
  exports/cell_means: { from: $pooled_means.cells, formats: [h5ad, parquet], when: $params.exports }
  exports/mcmicro/{sample}.csv: $export_mcmicro.table
  exports/qupath/{sample}.geojson: $export_outlines.outlines
  report.html: $report.report

results:
  mask: $segment.mask
  cells: $measure.cells
  means: $measure.means
