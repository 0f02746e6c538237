#!/bin/sh
# Installs essaymark with plain pip in a new environment outside the checkout, from a built wheel
# or from the checkout's last commit as a git URL, and runs the main job there. `lowest` installs the
# wheel with uv, and with the oldest version of each dependency that pyproject.toml allows.
#
#     scripts/check_install.sh wheel|git|lowest
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset ESSAYMARK_URL ESSAYMARK_API_KEY ESSAYMARK_DATABASE_URL ESSAYMARK_REDIS_URL
export ESSAYMARK_HOME="$scratch/home"

python3 -m venv environment
case "${1:-}" in
wheel)
    environment/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$checkout"
    environment/bin/pip install --quiet wheels/essaymark-*.whl
    ;;
lowest)
    uv build --quiet --wheel --out-dir wheels "$checkout"
    uv pip compile --quiet --python environment --resolution lowest-direct --only-binary :all: \
        "$checkout/pyproject.toml" --output-file lowest.txt
    uv pip install --quiet --python environment --constraint lowest.txt wheels/essaymark-*.whl
    ;;
git) environment/bin/pip install --quiet "git+file://$checkout" ;;
*) echo "Usage: $0 wheel|git|lowest" >&2 && exit 2 ;;
esac

cp "$checkout/examples/essays.csv" .
environment/bin/essaymark submit essays.csv --out submitted.csv
environment/bin/essaymark score essays.csv --out scored.csv
environment/bin/python - <<'PYTHON'
import csv

submitted, scored = (
    [(row["essay_id"], row["status"], row["raw_score"]) for row in csv.DictReader(open(name))]
    for name in ("submitted.csv", "scored.csv")
)
assert submitted == scored and any(status == "scored" for _, status, _ in submitted), submitted
PYTHON
echo "The $1 install works."
