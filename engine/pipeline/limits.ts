/** Size limits of a pipeline. A larger pipeline is rejected before it consumes time or memory. */
export const PIPELINE_LIMITS = {
  yamlBytes: 4 << 20,
  /** Maximum number of YAML nodes, with aliases expanded, and of the nodes that definitions expand to. */
  yamlValues: 200_000,
  yamlDepth: 64,
  subPipelineDepth: 16,
  steps: 5000,
  /**
   * Maximum length of a chain of steps in which each consumes an output of the previous one, and of a chain of
   * definitions.
   */
  chainLength: 200,
  tasks: 1_000_000,
  /** Maximum number of gathered parts, summed over all tasks. Planning allocates about 600 bytes per part. */
  gatheredParts: 3_000_000,
} as const;
