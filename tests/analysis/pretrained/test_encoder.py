import json
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from essaymark.analysis.pretrained.encoder import WINDOW_PIECES, _windows

REFERENCE = np.load(Path(__file__).with_name("reference.npz"))


@pytest.mark.parametrize("number", [0, 1])
def test_states_are_those_of_transformers(encoder, analyse, number):
    pieces = encoder.pieces(analyse(json.loads(str(REFERENCE["texts"]))[number]))
    assert pieces.ids.tolist() == REFERENCE[f"ids{number}"].tolist()
    # Centred, since a few huge dimensions would make any two states look alike.
    reference = REFERENCE[f"states{number}"].astype(np.float32)
    ours, theirs = encoder.states(pieces.ids)[-1] - reference.mean(0), reference - reference.mean(0)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    assert ((ours * theirs).sum(axis=1) / lengths).min() > 0.98


def test_layout_and_typography_do_not_reach_the_encoder(encoder, analyse):
    plain = encoder.pieces(analyse('She said, "It\'s late." We left.'))
    saved = encoder.pieces(analyse("  She  said,\u00a0“It’s la\u200bte.”\r\n\r\nWe left.\n"))
    assert plain.ids.tolist() == saved.ids.tolist()


def test_the_tokenizers_own_marks_are_text_when_a_writer_types_them(encoder, analyse):
    assert encoder.pieces(analyse("I typed </s> and <mask> and <pad> here.")).ids.min() > 3


@given(st.text(max_size=60))
def test_every_token_has_its_pieces_and_every_piece_a_window(encoder, analyser, text):
    (analysis,) = analyser.analyse([text])
    ids, first, last, windows = encoder.pieces(analysis)
    assert len(first) == len(analysis)
    assert (first <= last).all()
    assert [index for window in windows for index in window] == list(range(len(ids)))
    assert last[-1:].tolist() == [len(ids) - 1][: len(analysis)]


@given(st.lists(st.integers(1, 400), max_size=12))
def test_windows_cover_the_text_and_cut_only_sentences_that_cannot_fit(lengths):
    cuts = list(accumulate(lengths, initial=0))
    windows = list(_windows(cuts))
    assert [index for window in windows for index in window] == list(range(cuts[-1]))
    assert all(0 < len(window) <= WINDOW_PIECES for window in windows)
    for start, stop in pairwise(cuts):
        if stop - start <= WINDOW_PIECES:
            assert any(w.start <= start and stop <= w.stop for w in windows)
