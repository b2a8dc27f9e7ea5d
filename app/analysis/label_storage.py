"""A user's decisions about labels as plain data, in today's format and from the one before."""

from dataclasses import asdict, astuple, replace

import pandas as pd

from mbay_core.classify import NO_LABEL, Names, distinct_labels, split_labels
from mbay_core.io import Bundle, label_key

from .label_decisions import Answer, LabelDecisions, Offer, Recipe, Rename


def decisions_bundle(decisions: LabelDecisions) -> Bundle:
    """An answer refers to its offer by number. A rename keeps its place in the log."""
    answers = [entry for entry in decisions.log if isinstance(entry, Answer)]
    offers = {offer: number for number, offer in enumerate(dict.fromkeys(each.offer for each in answers))}
    meta = {
        "recipe": asdict(decisions.recipe),
        "trained": decisions.trained,
        "offers": list(map(astuple, offers)),
        "renames": [
            (at, *astuple(each)) for at, each in enumerate(decisions.log) if isinstance(each, Rename)
        ],
    }
    types = {"row": "int64", "label": "str", "sampled": bool, "offer": "int64"}
    rows = [(each.row, each.label, each.sampled, offers[each.offer]) for each in answers]
    tables = {
        "examples": decisions.examples.rename("label").rename_axis("row").reset_index(),
        "answers": pd.DataFrame(rows, columns=list(types)).astype(types),
    }
    return Bundle(meta, {"names": decisions.names.vectors} if decisions.names else {}, tables)


def decisions_from(bundle: Bundle) -> LabelDecisions:
    meta, tables = bundle.meta, bundle.tables
    recipe = Recipe(**meta["recipe"] | {"languages": tuple(meta["recipe"].get("languages", ()))})
    examples, trained = (
        tables["examples"].set_index("row")["label"],
        meta.get("trained", meta.get("names", ())),
    )
    names = Names(tuple(trained), bundle.arrays["names"]) if "names" in bundle.arrays else None
    if meta["version"] == 1:
        return _upgraded(LabelDecisions.of(recipe, examples, names), tables["corrections"], meta)
    offers = [Offer(scheme, tuple(own), tuple(map(tuple, called))) for scheme, own, called in meta["offers"]]
    log: list[Answer | Rename] = [
        Answer(row, label, sampled, offers[offer])
        for row, label, sampled, offer in tables["answers"].itertuples(index=False)
    ]
    for at, scheme, originals, name in meta["renames"]:
        log.insert(at, Rename(scheme, tuple(originals), name))
    return LabelDecisions(recipe, examples, names, tuple(trained), tuple(log))


def _upgraded(empty: LabelDecisions, stored: pd.DataFrame, meta: dict) -> LabelDecisions:
    """Format 1 kept answers under their present names, and not what was on offer.

    So an answer with a merged label may mean any of its originals, and another scheme is only known to have
    offered the labels that its answers use. Of a row's answers, the last that fitted counted.
    """
    scheme, separator, renames = empty.scheme, empty.recipe.label_separator, meta.get("renames", {})
    log: list[Answer | Rename] = [
        Rename(scheme, (own,), renames[label_key(own)]) for own in empty.trained if label_key(own) in renames
    ]
    offer = replace(empty, log=tuple(log)).offer
    present = {label_key(name) for _, name in offer.names}
    # The first release had no samples, one scheme for all label names, and one for all topics.
    schemes = stored["scheme"].replace(empty.recipe.origin, scheme)
    stored = stored.assign(scheme=schemes, sampled=stored.get("sampled", False))
    others = {}
    for name, own in stored.groupby("scheme")["label"]:
        used = distinct_labels(own[own != NO_LABEL].to_numpy(), separator)
        others[name] = Offer(str(name), (), tuple(zip(used, used, strict=True)))
    answered = set()
    for row, label, given_under, sampled in stored[["row", "label", "scheme", "sampled"]].to_numpy().tolist():
        new = [name for name in split_labels(label, separator) if label_key(name) not in present]
        if given_under != scheme:
            log.append(Answer(row, label, sampled, others[given_under]))
        if given_under == scheme or (row in answered and not new):
            answered.add(row)
            log.append(Answer(row, label, sampled, offer))
            typed = [(name, name) for name in new if name != NO_LABEL and (name, name) not in offer.names]
            offer = replace(offer, names=(*offer.names, *typed))
    return replace(empty, log=tuple(log))
