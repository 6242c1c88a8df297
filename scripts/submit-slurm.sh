#!/usr/bin/env bash
# Submits a sweep as a Slurm job array with one task per shard, and a dependent merge job.
#
# The jobs execute this script. Paths are passed as arguments, so no shell evaluates them as code.
# `set -u` is omitted, because bash before 4.4 treats an empty array as an unset variable.
set -eo pipefail

print_usage() {
    cat <<'END'
Usage: submit-slurm.sh CONFIG DIR SHARDS [SBATCH OPTION]... [-- RUN OPTION...]

Runs CONFIG into DIR, which must be accessible from every node. Repeat the command to resume a sweep.
Logs, and the copy of CONFIG that the tasks read, are written to nimsweep-* in the current directory.
Set NIMSWEEP to the executable's path if it is not on PATH.

Examples:
  submit-slurm.sh five-digits.toml data/night 16 --cpus-per-task=8 --mem=16G --time=8:30:00
  submit-slurm.sh three-digits data/three 4 --partition=short -- --heaps 1e6
  submit-slurm.sh five-digits.toml data/night 16 --array=3,7     (only these shards)
END
}

exit_with_error() {
    echo "error: $1" >&2
    exit 2
}

# Without cgroups a job sees the whole node, so its CPU and memory limits come from Slurm's variables.
run_shard() {
    local program=$1 config=$2 dir=$3 shards=$4
    shift 4
    local cpus=${SLURM_CPUS_PER_TASK:-${SLURM_CPUS_ON_NODE:-1}}
    local mebibytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * cpus))}
    local limits=(--threads "$cpus")
    if ((mebibytes > 0)); then
        limits+=(--memory-limit "$((mebibytes * 4 / 5))MiB")
    fi
    # `exec` delivers the SIGTERM of a pre-emption directly to nimsweep, which then saves its state.
    exec "$program" run --out="$dir" --shard "$SLURM_ARRAY_TASK_ID/$shards" "${limits[@]}" "$@" \
        -- "$config"
}

# Prints the cluster's MaxArraySize, the exclusive upper bound on array indices.
get_max_array_size() {
    local size
    size=$(scontrol show config 2>/dev/null | awk '$1 == "MaxArraySize" { print $3 }') || true
    echo "${size:-1001}"
}

submit_jobs() {
    (($# >= 3)) || { print_usage >&2; exit 2; }
    local config=$1 dir=$2 shards=$3
    shift 3
    [[ $shards =~ ^[1-9][0-9]{0,8}$ ]] || exit_with_error "SHARDS must be a positive integer, got '$shards'"

    # The shard tasks receive every option. The merge job needs few resources, so it receives only
    # the options that say where, when and under whose account a job runs.
    local array=--array=0-$((shards - 1)) common=(--job-name=nimsweep --open-mode=append)
    local task_options=("${common[@]}") merge_options=("${common[@]}")
    local shared_flags='account|begin|chdir|cluster-constraint|clusters|comment|constraint|container'
    shared_flags+='|error|exclude|export|export-file|job-name|mail-type|mail-user|nice|open-mode|output'
    shared_flags+='|partition|priority|qos|reservation|wckey'
    local shared_letters='[AbCDeJMopqx]'
    while (($# > 0)) && [[ $1 != -- ]]; do
        if [[ $1 == --array=* ]]; then
            array=$1
        elif [[ $1 == --array || $1 == -a* ]]; then
            exit_with_error "pass the task list as a single argument, such as --array=3,7"
        elif [[ $1 != --nice && $1 =~ ^(--($shared_flags)|-$shared_letters)$ ]]; then
            (($# > 1)) || exit_with_error "option $1 requires a value"
            task_options+=("$1" "$2")
            merge_options+=("$1" "$2")
            shift
        elif [[ $1 =~ ^(--($shared_flags)(=|$)|-$shared_letters) ]]; then
            task_options+=("$1")
            merge_options+=("$1")
        else
            task_options+=("$1")
        fi
        shift
    done
    (($# == 0)) || shift

    local self program max_array_size
    self=$(realpath -- "${BASH_SOURCE[0]}")
    program=$(command -v -- "${NIMSWEEP:-nimsweep}") ||
        exit_with_error "cannot find ${NIMSWEEP:-nimsweep}; put it on PATH, or set NIMSWEEP to its path"
    [[ $program == /* ]] || program=$PWD/$program
    command -v sbatch >/dev/null || exit_with_error "cannot find sbatch; run this on a Slurm login node"
    max_array_size=$(get_max_array_size)
    ((shards <= max_array_size)) ||
        exit_with_error "SHARDS ($shards) exceeds the cluster's MaxArraySize ($max_array_size)"

    # Validate the config and shard count now, rather than after hours in the queue.
    local plan games
    plan=$("$program" run --out="$dir" --dry-run "$@" -- "$config")
    "$program" run --out="$dir" --dry-run --shard "0/$shards" "$@" -- "$config" >/dev/null
    echo "$plan" >&2
    games=$(awk '/^Would run / { gsub(",", "", $3); print $3 }' <<<"$plan")
    # Copy the config: tasks may start hours apart, and all must read the same version.
    if [[ -f $config ]]; then
        local copy
        copy=$(mktemp "$PWD/nimsweep-XXXXXX.toml")
        cat -- "$config" >"$copy"
        config=$copy
    fi
    # If this script runs inside a job, the tasks must not inherit that job's resource allocation.
    unset SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU SLURM_CPUS_PER_TASK SLURM_CPUS_ON_NODE

    # Pass the shard count explicitly, since a rerun of selected tasks has a smaller task count.
    local tasks merge
    tasks=$(sbatch --parsable --requeue --output='nimsweep-%A_%a.log' "${task_options[@]}" \
        "$array" "$self" --as-shard "$PWD" "$program" "$config" "$dir" "$shards" "$@")
    echo "shards: job ${tasks%%;*}"
    # The merge runs even if tasks fail (`afterany`), so that its log lists any incomplete shards.
    merge=$(sbatch --parsable --output='nimsweep-%j-merge.log' "${merge_options[@]}" \
        --cpus-per-task=1 --mem="$((1024 + ${games:-0} / 500))M" --time=30 \
        --dependency="afterany:${tasks%%;*}" --kill-on-invalid-dep=yes \
        "$self" --as-merge "$PWD" "$program" "$dir")
    echo "merge: job ${merge%%;*}"
}

# Jobs return to the submission directory, so relative paths keep their meaning under `--chdir`.
case ${1-} in
-h | --help) print_usage ;;
--as-shard) cd -- "$2" && run_shard "${@:3}" ;;
--as-merge) cd -- "$2" && exec "$3" merge -- "$4" ;;
*) submit_jobs "$@" ;;
esac
