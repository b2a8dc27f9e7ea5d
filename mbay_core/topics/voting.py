"""A document's main topic, by a vote of its units.

The vote is held once, under the clustering: first for a theme, so that a review which dwells on five dishes
is about food, and then for one of its topics. A verdict yields to any subject. No document enters or leaves a
group that was kept. After that, a merge takes its topics' documents, a split divides its topic's, and a new
topic takes those in which it outvotes their own. Nothing else moves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mbay_core.geometry.kmeans import centres_of
from mbay_core.topics.codebook import Choice, Codebook, Merge, Split, ThemeVote
from mbay_core.topics.space import Points
from mbay_core.topics.units import Units

_STORY = 5  # units, from which a document has room to set a scene
_PRIOR_UNITS = 2


@dataclass(frozen=True, eq=False)
class Ballot:
    """The embedded units of some documents."""

    units: Units
    rows: np.ndarray
    owner: np.ndarray  # each one's document, from 0
    documents: np.ndarray  # their rows

    @property
    def say(self) -> np.ndarray:
        return self.units.weights[self.rows] * ~self.units.blank[self.rows]

    def adding(self, weights: np.ndarray) -> sparse.csr_matrix:
        """Return the matrix (documents, units) that adds up each document's units with these weights."""
        pairs = self.owner, np.arange(len(self.rows))
        return sparse.csr_matrix((weights.astype(np.float32), pairs), (len(self.documents), len(self.rows)))

    def votes(self, choice: Choice) -> tuple[np.ndarray, np.ndarray]:
        """Return the votes, of shape (documents, highest number + 1), and which topics have a unit there."""
        shape = len(self.documents), max(choice.shares) + 1
        carried = np.bincount(self.owner, self.say * choice.carries, shape[0]) > 0
        weights = self.say * choice.fits * carried[self.owner]
        votes = sparse.csr_matrix((weights, (self.owner, choice.nearest)), shape).toarray()
        if not self.units.preparation.tidying.clauses:
            return votes, votes > 0
        # A few clauses would often tie, so probabilities count.
        shares = np.zeros((len(self.rows), shape[1]), dtype=np.float32)
        shares[:, list(choice.shares)] = np.column_stack(list(choice.shares.values()))
        return self.adding(weights) @ own_first(shares, choice.nearest) + 1e-6 * votes, votes > 0


def fit_theme_vote(
    units: Units, rows: np.ndarray, points: Points, topics: np.ndarray, themes: np.ndarray
) -> ThemeVote:
    """`topics` are those of the units `rows`, counted from 0, and `themes` those of the topics."""
    place, among = (own[rows] for own in units.places)
    first, later = (
        np.bincount(themes[topics[(among >= _STORY) & own]], minlength=themes.max() + 1) + _PRIOR_UNITS
        for own in (place == 1, place > 1)
    )
    say = np.minimum(later / later.sum() / (first / first.sum()), 1)
    return ThemeVote(centres_of(points.mean, themes[topics])[themes], say[themes].astype(np.float32))


def main_topics(codebook: Codebook, points: Points, ballot: Ballot) -> tuple[np.ndarray, Choice]:
    """Return each document's topic, and the choice of its units after all edits."""
    start = codebook.start
    choice = start.assign(points)
    votes, stands = ballot.votes(choice)
    numbers, themes = np.array([(topic.number, topic.theme) for topic in start.topics]).T
    if holding := codebook.holding(ballot.units):
        stands[:, numbers] &= start.open_to(holding.of_documents[ballot.documents])
    verdicts = [topic.number for topic in start.topics if topic.is_verdict]
    stands[:, verdicts] &= ~np.delete(stands, verdicts, axis=1).any(axis=1, keepdims=True)
    if start.theme_vote and (stands.sum(axis=1) > 1).any():
        say = np.column_stack([choice.shares[number] for number in numbers]) @ start.theme_vote.say
        heard = choice.fits & ~np.isin(choice.nearest, verdicts)
        say = ballot.say * heard * np.where(ballot.units.places[1][ballot.rows] >= _STORY, say, 1)
        # A unit supports every theme that it is near, so that food and drink do not split their vote.
        support = ballot.adding(say) @ np.maximum(points.mean @ start.theme_vote.centres.T, 1e-3) ** 2 + 1e-12
        stands[:, numbers] &= themes == themes[(support * stands[:, numbers]).argmax(axis=1), None]
    main = (votes * stands).argmax(axis=1)
    for edit in codebook.reshapings:
        edit.assign(points, choice)
        made = [topic.number for topic in edit.topics]
        if isinstance(edit, Merge) and not edit.recounts:
            main[np.isin(main, edit.numbers)] = made[0]
            continue
        votes, stands = ballot.votes(choice)
        if not edit.recounts:
            allowed = np.arange(stands.shape[1]) == main[:, None]
            allowed[:, made] |= (main == edit.number)[:, None] if isinstance(edit, Split) else True
            stands &= allowed
        main = (votes * stands).argmax(axis=1)
    return main.astype(np.int32), choice


def own_first(shares: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Return the nearest probabilities under which no group is more probable than a document's own.

    An edit moves only the documents that it names, while a merged topic adds up the probabilities of its
    parts everywhere. Groups that have overtaken a document's own are levelled with it.
    """
    rows = np.flatnonzero(shares.max(axis=1, initial=0) > shares[np.arange(len(own)), own])
    if len(rows):
        each, some = np.arange(len(rows)), shares[rows]
        mine = some[each, own[rows]].copy()
        some[each, own[rows]] = 0
        pooled = (mine[:, None] + np.cumsum(-np.sort(-some), axis=1)) / np.arange(2, some.shape[1] + 2)
        level = pooled.max(axis=1).astype(np.float32)
        some = np.minimum(some, level[:, None])
        some[each, own[rows]] = level
        shares[rows] = some
    return shares
