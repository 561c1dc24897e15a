# segflow installs scanpy with micromamba, mamba or conda. To use another version in error-study or cluster-table:
#   --set 'leiden.conda=scanpy=1.11.5 python-igraph'
summary: Replaces segflow's Leiden with scanpy's, in a Conda environment.

modules:
  leiden: { use: scanpy-leiden/leiden.yaml }
