#!/bin/sh
# Rebuild the starter model from PERSUADE.
set -eu

essays="${ESSAYMARK_SHARED_DATA:?Set it to the folder of public data}/essays"
root="$(dirname "$0")/.."

essaymark train "$essays/persuade.csv.gz" --prompts "$essays/persuade_prompts.json" \
    --generic --forget-prompts \
    --note "The starter was trained on PERSUADE 2.0 (CC BY-NC-SA 4.0): non-commercial use only." \
    --by gender --by race --by ell --by economically_disadvantaged --by disability \
    --out "$root/core/essaymark/starter/model.essaymark" --report "$(mktemp -d)" "$@"
