# With this config, the sample sheet needs no mask column, and may have the miriam pipeline's pixel classifier columns.
summary: In error-study, segments each image with MIRIAM and uses the result as the reference mask.

params:
  classifier: { type: file, default: null, description: "A saved pixel classifier, used instead of training." }
  goblet: { type: string, default: null, description: "A goblet cell marker, such as Mucin 2." }

axes:
  sample: { rows: $params.samples, files: [image] }

steps:
  segment:
    use: ../pipelines/miriam/segment.yaml
    with:
      samples: $params.samples
      image: { first: [$sample.image, $simulate.image] }
      panel: $panel
      pixel_size: $params.pixel_size
      classifier: $params.classifier
      goblet: $params.goblet
  reference:
    with: { mask: $segment.mask }

outputs:
  masks/{sample}.tiff: $segment.mask
