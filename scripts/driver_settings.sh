# Sourced by the other scripts.

# Unpinned, PoCL's threads often share one core for the whole of a short kernel.
export POCL_AFFINITY=${POCL_AFFINITY:-1}
# Mesa's device selection complains without it.
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-/tmp}
