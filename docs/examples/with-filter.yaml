steps:
  large:
    use: ./drop-small.ts
    with: { cells: $features.cells, min_area: 150 }
  logged:
    with: { cells: { gather: $large.cells, over: [sample] } }
