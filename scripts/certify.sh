#!/usr/bin/env bash
# Builds the Lean proofs, prints their axioms, and checks the proved games of the optional dataset DIR.
# See docs/certify.md for the guarantees. $NIMSWEEP is the executable that lists and records a dataset's claims.
#
#   --only RULES  Checks only these games, however long their proofs are. `|` separates several rules.
#   --record      Adds the accepted claims to DIR/checks.parquet.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
lean_version=$(sed 's/.*:v//' "$root/lean/lean-toolchain")

exit_with_error() {
  echo "error: $1" >&2
  exit 2
}

# Adds `lake` to PATH. elan reads lean/lean-toolchain itself; otherwise that version is installed from conda-forge.
find_lean() {
  command -v lake >/dev/null && return
  local prefix=$root/target/lean-$lean_version
  if [ ! -x "$prefix/bin/lake" ]; then
    command -v micromamba >/dev/null ||
      exit_with_error "Lean $lean_version is not installed. Install elan (https://lean-lang.org/install) or micromamba, and run this again."
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "lean4=$lean_version"
  fi
  PATH=$prefix/bin:$PATH
}

usage="usage: scripts/certify.sh [DIR [--only RULES]... [--record]]"
dataset='' record='' selection=()
# Without --only, a proof that would take hours is reported as not covered.
limit=(--max-heaps 10000000000)
while [ $# -gt 0 ]; do
  case $1 in
    --record) record=1 ;;
    --only)
      [ -n "${2:-}" ] || exit_with_error "--only needs a rule"
      IFS='|' read -ra rules <<<"$2"
      for rule in "${rules[@]}"; do selection+=("--only=$rule"); done
      limit=()
      shift
      ;;
    -*) exit_with_error "$usage" ;;
    *)
      [ -z "$dataset" ] || exit_with_error "$usage"
      dataset=$1
      ;;
  esac
  shift
done
[ -n "$dataset" ] || [ -z "$record${selection[*]:-}" ] || exit_with_error "--only and --record need a dataset directory"

# List the claims first, so that an invalid DIR or rule fails before the build.
if [ -n "$dataset" ]; then
  temp_directory=$(mktemp -d)
  trap 'rm -r "$temp_directory"' EXIT
  nimsweep=${NIMSWEEP:-$root/target/release/nimsweep}
  command -v "$nimsweep" >/dev/null || exit_with_error "$nimsweep is not an executable. Build nimsweep, or set NIMSWEEP."
  "$nimsweep" claims "$dataset" ${selection[@]+"${selection[@]}"} >"$temp_directory/claims.tsv" || exit 2
  [ -z "$record" ] || [ -w "$dataset" ] || exit_with_error "--record needs write access to $dataset"
fi

find_lean
(cd "$root/lean" && lake build --quiet && lake env lean Axioms.lean)
[ -n "$dataset" ] || exit 0

# Ctrl-C ends only the checker, so that the claims that it has reported as accepted are still recorded.
trap : INT
exit_code=0
accepted=$temp_directory/accepted.tsv
"$root/lean/.lake/build/bin/certify" ${limit[@]+"${limit[@]}"} --accepted "$accepted" "$temp_directory/claims.tsv" ||
  exit_code=$?

if [ -n "$record" ] && [ -s "$accepted" ]; then
  checker_version="$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml" | head -n 1)+lean$lean_version"
  "$nimsweep" claims "$dataset" --record-lean "$accepted" --checker-version "$checker_version" || {
    trap - EXIT
    exit_with_error "the accepted claims were not recorded. They are in $accepted."
  }
fi
exit "$exit_code"
