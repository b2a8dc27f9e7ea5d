"""What was done to the topics and to their texts, in words."""

import numpy as np

from mbay_core.errors import counted
from mbay_core.topics import (
    Answers,
    Claim,
    Codebook,
    Lesson,
    Merge,
    Regroup,
    Rename,
    RenameTheme,
    Split,
    Topics,
    before_last_edit,
)


def last_edit(topics: Topics) -> str | None:
    """Say what undo would take back."""
    if not (before := before_last_edit(topics.steps)):
        return None
    if isinstance(last := topics.steps[-1], Lesson) and last.action:
        return last.action
    match topics.steps[len(before)]:
        case Rename(number):
            return f"renaming topic {number}"
        case RenameTheme(number):
            return f"renaming theme {number}"
        case Regroup(themes):
            return f"moving topic{'s' * (len(themes) > 1)} {', '.join(str(topic) for topic, _ in themes)}"
        case Merge(numbers):
            return f"merging topics {', '.join(map(str, sorted(numbers)))}"
        case Split(number):
            return f"splitting topic {number}"
        case Answers():
            return "the last change to the language model's answers"
        case Claim(added):
            return f"adding topic {added[0].number}"
    if Codebook.of(before).space.preparation.tidying != topics.units.preparation.tidying:
        return "tidying"
    return f"finding {counted(len(topics.codebook.start.topics), 'topic')}"


def tidying_report(topics: Topics) -> dict[str, str]:
    """Say what each kind of tidying in use has done, by its field in `Tidying`."""
    units, preparation = topics.units, topics.units.preparation
    copies, sizes = units.original[units.original != np.arange(len(units.texts))], np.diff(units.starts)
    footers, split = len(preparation.footers), sizes[sizes > 1]
    lines = {
        "group_copies": f"Copies grouped: {len(copies):,}, under {len(np.unique(copies)):,} originals.",
        "drop_footers": f"Footers dropped: {footers:,}, from {units.tally['with_footer']:,} documents.",
        "ignore": f"Uses of ignored words left out: {units.tally['ignored']:,}.",
        "paragraphs": f"Documents split: {len(split):,}, into {split.sum():,} paragraphs.",
        "clauses": f"Topics were found among sentences and clauses: {len(split):,} documents make "
        f"{split.sum():,} separate points. A document's main topic is the one that it dwells on.",
    }
    return {kind: line for kind, line in lines.items() if getattr(preparation.tidying, kind)}
