"""The one place that reaches inside spaCy: for its weights, hash embeddings and transitions."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import spacy
from numpy.typing import NDArray
from spacy.ml.parser_model import ParserStepModel
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.vocab import Vocab

from essaymark.analysis.graphs import Affine, Floats
from essaymark.analysis.tokens import Form
from essaymark.system.downloads import language_model

NO_TOKEN = -1
"""What a state sees in an empty slot. As an index, it names the last row."""


class Block(NamedTuple):
    """A maxout layer and its normalisation."""

    maxout: Affine
    gain: Floats
    shift: Floats


def _layers(model: Any, name: str) -> list[Any]:
    return [layer for layer in model.walk(order="dfs_pre") if layer.name == name]


def _affine(layer: Any) -> Affine:
    return Affine(layer.get_param("W"), layer.get_param("b"))


class TokenNetwork:
    """The weights of a tok2vec model."""

    def __init__(self, model: Any, vocab: Vocab) -> None:
        self._getters = [vocab.lex_attr_getters[spacy.attrs.IDS[name]] for name in _TEXT_ATTRIBUTES]
        self._tables = _layers(model, "hashembed")
        pairs = zip(_layers(model, "maxout"), _layers(model, "layernorm"), strict=True)
        self.mix, *self.convolutions = (
            Block(_affine(maxout), norm.get_param("G"), norm.get_param("b"))
            for maxout, norm in pairs
        )

    def hash_embeddings(self, forms: Sequence[Form]) -> Floats:
        """Of NORM, PREFIX, SUFFIX, SHAPE, SPACY and IS_SPACE, as far as the network uses them."""
        norm, *others = self._getters
        rows = [
            (
                get_string_id(form.norm or norm(form.word)),
                *(get_string_id(getter(form.word)) for getter in others),
                form.space_after,
                False,
            )
            for form in forms
        ]
        attributes = np.array(rows, dtype=np.uint64)
        columns = (np.ascontiguousarray(attributes[:, t.attrs["column"]]) for t in self._tables)
        return np.hstack([t.predict(ids) for t, ids in zip(self._tables, columns, strict=True)])


class Transitions:
    """A parser's or recogniser's transition system, and the weights that score its moves."""

    def __init__(self, pipe: Any) -> None:
        self._pipe, self.name = pipe, pipe.name
        projection, self.output = map(_affine, _layers(pipe.model, "linear"))
        # One more column, zero for real tokens, is set in the row that stands for "no token".
        self.projection = Affine(
            np.pad(projection.weights, ((0, 1), (0, 0))), np.pad(projection.bias, (0, 1))
        )
        self.no_token = np.eye(len(self.projection.bias), dtype=np.float32)[-1:]
        lower = pipe.model.get_ref("lower")
        weights = np.concatenate([lower.get_param("W"), lower.get_param("pad")[0, ..., None]], -1)
        self.slots, width, pieces, _ = weights.shape
        self.hidden = Affine(
            weights.transpose(1, 2, 0, 3).reshape(width, pieces, -1), lower.get_param("b")
        )
        self.move_numbers = {pipe.moves.get_class_name(n): n for n in range(pipe.moves.n_moves)}
        labels = {part for label in pipe.labels for part in label.split("||")}
        self.label_names = {get_string_id(label): label for label in labels}

    def annotate(
        self, lengths: Sequence[int], score_moves: Callable[[NDArray[np.int32]], Floats]
    ) -> list[Doc]:
        """Step documents of these lengths together, each taking its best valid move."""
        # Transitions never read the words, and real ones would grow the vocabulary for ever.
        docs = [Doc(self._pipe.vocab, words=["x"] * length) for length in lengths]
        step_model = SimpleNamespace(state2vec=SimpleNamespace(nF=self.slots))
        states = unfinished = self._pipe.moves.init_batch(docs)
        while unfinished:
            context = ParserStepModel.get_token_ids(step_model, unfinished)
            unfinished = self._pipe.transition_states(unfinished, score_moves(context))
        self._pipe.set_annotations(docs, states)
        return docs


class Pipeline:
    """`en_core_web_sm`, taken apart."""

    def __init__(self) -> None:
        unused = ["senter", "attribute_ruler", "lemmatizer", "tokenizer"]
        nlp = spacy.load(language_model(), exclude=unused, config={"nlp": _NO_TOKENIZER})
        self._vocab = nlp.vocab
        tagger, parser, recogniser = map(nlp.get_pipe, ("tagger", "parser", "ner"))
        self.shared_network = TokenNetwork(nlp.get_pipe("tok2vec").model, nlp.vocab)
        self.entity_network = TokenNetwork(recogniser.model, nlp.vocab)
        self.tagger = _affine(*_layers(tagger.model, "softmax"))
        self.tag_names: tuple[str, ...] = tagger.labels
        self.parser = Transitions(parser)
        self.recogniser = Transitions(recogniser)


_TEXT_ATTRIBUTES = ("NORM", "PREFIX", "SUFFIX", "SHAPE")
_NO_TOKENIZER = {"tokenizer": {"@tokenizers": "essaymark.NoTokenizer.v1"}}


@spacy.registry.tokenizers("essaymark.NoTokenizer.v1")
def _no_tokenizer() -> Callable[[Any], None]:
    # Building the default one, only to discard it, is a third of the loading time.
    return lambda nlp: None
