"""Analyses set beside stock spaCy's, and beside those made in other batches."""

import random
from collections import Counter
from collections.abc import Sequence

import spacy
from spacy.tokens import Doc

from essaymark.analysis.analyser import Analyser
from essaymark.analysis.reading import read_text
from essaymark.analysis.tokenizer import Tokenizer
from essaymark.facts.syntax.names import NUMERIC
from essaymark.system.downloads import language_model
from tests.public_data import sample_texts


def agreement_with_stock(analyser: Analyser, texts: Sequence[str]) -> dict[str, float]:
    """The share of equal answers when the whole stock pipeline is given the same tokens."""
    nlp, tokenizer = spacy.load(language_model()), Tokenizer()
    equal: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for text, ours in zip(texts, analyser.analyse(texts), strict=True):
        docs = []
        tokens = tokenizer.tokens(read_text(text).text)
        for paragraph in tokens.paragraphs:
            forms = tokens.forms[paragraph.start : paragraph.stop]
            doc = Doc(nlp.vocab, [f.word for f in forms], [f.space_after for f in forms])
            for token, form in zip(doc, forms, strict=True):
                token.norm_ = form.norm or token.norm_
            docs.append(doc)
        entities = set()
        for doc, paragraph in zip(nlp.pipe(docs), ours.paragraphs, strict=True):
            at = paragraph.start
            entities |= {(at + entity.start, at + entity.end, entity.label_) for entity in doc.ents}
            for token in doc:
                equal["tags"] += token.tag_ == ours.tags[at + token.i]
                equal["heads"] += at + token.head.i == ours.heads[at + token.i]
                equal["labels"] += token.dep_ == ours.labels[at + token.i]
        total.update(dict.fromkeys(("tags", "heads", "labels"), len(ours)))
        stock, own = ({e for e in of if e[2] not in NUMERIC} for of in (entities, ours.entities))
        equal["names"] += len(stock & own)
        total["names"] += len(stock | own)
    return {kind: equal[kind] / total[kind] for kind in total}


def changed_by_batching(analyser: Analyser, texts: Sequence[str], sizes: Sequence[int]) -> int:
    """How many analyses in shuffled batches differ, in any bit, from those made alone."""
    alone = {text: analyser.analyse([text])[0] for text in texts}
    changed = 0
    for size in sizes:
        shuffled = random.Random(size).sample(texts, len(texts))
        for start in range(0, len(texts), size):
            batch = analyser.analyse(shuffled[start : start + size])
            changed += sum(analysis != alone[analysis.text] for analysis in batch)
    return changed


def mixed_sample(count: int) -> list[str]:
    return sample_texts("asap", count // 2, seed=1) + sample_texts("persuade", count // 2, seed=1)
