"""Messages name the options of commands and requests. A page names its own fields instead."""

import re

_IN_A_PAGE = {
    r"ask to replace( the stored essay)? \(--replace, \?replace=true\)": "tick “Replace”",
    r"and then each of the others in turn": "and the others will follow in turn",
    r"(with|pass) --sheet": "under “Sheet”",
    r"with --text(, by its [^.]*)?": "under “Essay”",
    r"with --score": "under “Column of scores”",
    r"(scores(?: in .*?)?); name (it|one|them)\.": r"\1; name one under “Column of scores”.",
    r"essay IDs; name it\.": "essay IDs; name it under “Column of essay IDs”.",
    r" \(--id, twice\)": " under “Joined with”",
    r"pass --encoding utf-16le": "choose UTF-16 under “Encoding”",
    r", such as --encoding .*? or --encoding [\w-]+": " under “Encoding”",
    r" \(--model, or `model` in a request\)": " under “Model”",
    r" a prompts file \(--prompts\)": " the administration's prompts",
    r"with --min and --max(, or --prompts)?": "in the administration's prompts",
    r"(with |\()--prompts(, or[\w ,-]*--(max|step)\)?)?": "in the administration's prompts",
    r"--calibrate starter-learners": "a calibration of starter-learners",
    r"--calibrate starter": "a calibration of the starter",
    r"train without --calibrate": "train a new model",
    r"a --generic model": "a generic model",
    r"(use|leave out|with) --generic": r"\1 “For any prompt”",
    r"Name one with --trait": "Tick one under “Traits”",
    r"--transparent": "a transparent model",
    r"train without --deep": "train a model that is not deep",
    r"empty the cell": "void the rating",
    r"or ask to replace it": "or tick “Replace”",
    r"or force the (release|deletion)": r"or tick the box that forces the \1",
    r"with `essaymark rescore`": "by rescoring it",
    r"Use `essaymark rescore --prompts`": "Use the administration's Prompts page",
    r"with `essaymark models add[^`]*`": "on the Models page",
    r"On a machine with a network, run .*? to it\.|Run `essaymark encoders`\.": (
        "Ask whoever runs this service to install the weights of deep models."
    ),
    r"`essaymark retry` then": "“Retry” then",
    r" \(--base-score, base_score\)": " (choose its column under “Base score”)",
    r" A column's number, from 1, or the start of a long name will do\.": "",
    r" `essaymark train` makes one\.": "",
    r"`essaymark ratings add`": "the command line",
    r"; see `essaymark \w+ list`": "",
    r"Send one file, in the part named `file`.*": "Choose a file.",
    r"The request's body is over the limit of (\S+) bytes.*": r"The form is over \1 bytes.",
    r"Send essays in batches and poll.*": "Wait a moment, and try again.",
}


def for_a_page(message: object) -> str:
    text = str(message)
    for pattern, words in _IN_A_PAGE.items():
        text = re.sub(pattern, words, text)
    return text
