summary: Runs tasks as Slurm jobs. The cache, the inputs and segflow must be on a file system that the nodes share.

# Extend this config with a later one: --config slurm --config my-cluster.yaml
executor:
  name: slurm
  # partition: short
  # account: my-lab
  # qos: normal
  # cpus: 1                       # default for steps that do not set resources
  # memory: 4 GB
  # memory_request: per-node      # --mem; or per-cpu for --mem-per-cpu, or none
  # time: 4h
  # jobs: 50                      # maximum number of pending or running jobs
  # poll: 60s                     # interval between squeue calls
  # sbatch: [--constraint=avx2]
  # setup: [module load python]   # bash commands that each job runs first
