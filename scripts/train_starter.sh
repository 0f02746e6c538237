#!/bin/sh
# Rebuild a starter: train_starter.sh [starter | starter-deep | starter-learners] [options of train]
set -eu

essays="${ESSAYMARK_SHARED_DATA:?Set it to the folder of public data}/essays"
models="$(dirname "$0")/../core/essaymark/starter"
scratch="$(mktemp -d)"
name=starter
case "${1:-}" in starter*) name=$1 && shift ;; esac

train() {
    essaymark train "$@" --generic --forget-prompts --report "$scratch"
}

on_persuade() {
    train "$essays/persuade.csv.gz" --prompts "$essays/persuade_prompts.json" \
        --by gender --by race --by ell --by economically_disadvantaged --by disability "$@"
}

case $name in
starter)
    on_persuade --out "$models/model.essaymark" \
        --note "The starter was trained on PERSUADE 2.0 (CC BY-NC-SA 4.0): non-commercial use only." "$@"
    ;;
starter-deep)
    on_persuade --deep --out "$models/deep.essaymark" \
        --note "starter-deep suits school essays. For English learners and adults, try starter-learners." \
        --note "It was trained on PERSUADE 2.0 (CC BY-NC-SA 4.0): non-commercial use only." "$@"
    ;;
starter-learners)
    scale='"min_score": 1, "max_score": 5, "step": 0.5' traits=
    for trait in cohesion syntax vocabulary phraseology grammar conventions; do
        traits="${traits:+$traits, }\"$trait\": {$scale}"
        set -- "$@" --trait "$trait"
    done
    echo "[{\"prompt_id\": \"ellipse\", $scale, \"traits\": {$traits}}]" >"$scratch/prompts.json"
    train "$essays/ellipse.csv.gz" --deep --prompt-id ellipse --prompts "$scratch/prompts.json" \
        --note "starter-learners rates the English of learners, teenage or adult, and not their ideas." \
        --note "It was trained on ELLIPSE (CC BY-NC-SA 4.0): non-commercial use only." \
        --out "$models/learners.essaymark" "$@"
    ;;
*)
    echo "There is no starter called $name." >&2
    exit 2
    ;;
esac
