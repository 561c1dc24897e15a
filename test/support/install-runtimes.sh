#!/usr/bin/env bash
# Installs the container runtimes that system tests use into .runtimes, using micromamba.
set -euo pipefail

prefix=$(cd "$(dirname "$0")/../.." && pwd)/.runtimes
[[ -x $prefix/bin/apptainer && -x $prefix/bin/podman ]] && exit
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge apptainer podman
