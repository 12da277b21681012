#!/usr/bin/env bash
# Records the samples in this folder by running each tool on a small broken project.
#
#   ./record.sh [NAME...]
#
# The tools must be on PATH. The Java samples use Debian's offline repository and jars.
set -u
samples=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=projects.sh
source "$samples/projects.sh"

scrub() {
  local environment
  environment=$(python -c 'import sys; print(sys.prefix)')
  sed -E -e "s#$1#/src#g" -e "s#$environment#/venv#g" -e "s#$samples/##g" \
    -e "s#$(python -c 'import sys; print(sys.base_prefix)')#/usr#g" -e "s#$HOME#/home/ci#g" \
    -e "s#[^ (\"']*/node_modules/#/src/node_modules/#g" -e 's#hostname="[^"]*"#hostname="ci"#g' \
    -e '/^Looking in /d'
}

for name in ${*:-$(declare -F | sed -n 's/.* sample_//p')}; do
  project=$(mktemp -d)
  (cd "$project" && "sample_$name") 2>&1 | scrub "$project" >"$samples/$name.log"
  if [[ -f $project/report.xml ]]; then
    scrub "$project" <"$project/report.xml" >"$samples/$name.xml"
  fi
  rm -rf "$project"
done
