name: miriam-segment
summary: Segments each sample, from pixel classification to resegmentation, without measurements or figures.

params:
  samples: { type: file, default: null, description: "The sample sheet, for its annotation, training mask and Ilastik columns." }
  image: { type: file, description: "Each sample's image." }
  panel: { type: file, default: null, description: "The panel, with channel names and roles." }
  pixel_size: { type: number, default: null, description: "The pixel size in micrometers, if the images do not record it." }
  classifier: { type: file, default: null, description: "A saved pixel classifier, used instead of training." }
  goblet: { type: string, default: null, description: "A goblet cell marker." }

axes:
  sample:
    rows: $params.samples
    key: sample
    files: $sheet_columns
    optional: $sheet_columns
    default: [{ sample: simulated-1 }, { sample: simulated-2 }]
  drawing: [annotations, training_mask]

define:
  sheet_columns: [annotations, training_mask, mem, epi, str, tum]
  # Any of the sample's Ilastik maps, or null if it has none
  ilastik_map: { first: [$sample.mem, $sample.epi, $sample.str, $sample.tum] }
  probabilities: { first: [$ilastik.probabilities, $classify.probabilities] }

  # Annotations and training masks are pooled over samples. Pixels are selected automatically only if no sample has
  # either.
  drawn_pixels:
    pick: { annotations: $annotated.training, training_mask: $masked.training }
    at: { drawing: $drawing }
  training:
    first:
      - { gather: $drawn_pixels, over: [sample, drawing] }
      - { gather: $picked.training, over: [sample] }

steps:
  # Training pixels
  annotated:
    use: annotate-pixels
    with: { image: $params.image, panel: $params.panel, pixel_size: $params.pixel_size, annotations: $sample.annotations }
  masked:
    use: mask-pixels
    with: { image: $params.image, panel: $params.panel, pixel_size: $params.pixel_size, mask: $sample.training_mask }
  picked:
    use: pick-pixels
    unless: $ilastik_map
    with: { image: $params.image, panel: $params.panel, pixel_size: $params.pixel_size }

  # Pixel classification. A sample with Ilastik maps uses those maps, and the other samples use the classifier.
  train:
    use: train-pixels
    unless: $params.classifier
    with: { training: $training }
  classify:
    use: classify-pixels
    unless: $ilastik_map
    with:
      image: $params.image
      panel: $params.panel
      pixel_size: $params.pixel_size
      classifier: { first: [$params.classifier, $train.classifier] }
  ilastik:
    use: ilastik-maps
    when: $ilastik_map
    with: { mem: $sample.mem, epi: $sample.epi, str: $sample.str, tum: $sample.tum, pixel_size: $params.pixel_size }

  # Cells
  regions:
    use: find-regions
    with:
      probabilities: $probabilities
      image: $params.image
      panel: $params.panel
      pixel_size: $params.pixel_size
  watershed:
    use: watershed
    with: { nuclei: $regions.nuclei, probabilities: $probabilities, limit: $regions.limit, pixel_size: $params.pixel_size }
  resegment:
    use: resegment
    with:
      mask: $watershed.mask
      membrane: $regions.membrane
      nuclei: $regions.nuclei
      image: $params.image
      panel: $params.panel
      goblet: $params.goblet
      pixel_size: $params.pixel_size
  stroma:
    use: stromal-cells
    with: { probabilities: $probabilities, limit: $regions.limit, pixel_size: $params.pixel_size }
  combine:
    use: combine-masks
    with: { cells: $resegment.mask, stroma: $stroma.mask, probabilities: $probabilities }

results:
  mask: $combine.mask
  regions: $combine.regions
  training: $training
  trained_part: $masked.known
  classifier: $train.classifier
  probabilities: $probabilities
  nuclei: $regions.nuclei
  membrane: $regions.membrane
  limit: $regions.limit
  watershed: $watershed.mask
  resegmented: $resegment.mask
  stroma: $stroma.mask
