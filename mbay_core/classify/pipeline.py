"""A trained classifier's parts, and the way through them from posteriors to labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, softmax

from mbay_core.classify.adaptation import Alignment, least_agreement, sample_languages
from mbay_core.classify.confidence import Head, HeldOut, NoveltyThreshold, calibrate
from mbay_core.classify.estimators import Floats, make_estimator
from mbay_core.classify.examples import Labels, gather_examples, membership, tidy_labels
from mbay_core.classify.methods import DEFAULT_METHOD, DEFAULT_THRESHOLD, method_name
from mbay_core.classify.names import Names, align_to_names, anchors_of, nearest_class_head
from mbay_core.classify.splits import shuffled
from mbay_core.errors import MBayError
from mbay_core.model.posteriors import Posteriors, lengths

# The names' agreement varies with the sample, so "sure" fades out over this much below the least agreement.
_FADING = 0.06


@dataclass(frozen=True)
class Options:
    """The arguments of `Classifier`."""

    method: str = DEFAULT_METHOD
    centre: bool = True
    self_train: bool = True
    calibrate: bool = True
    label_separator: str | None = None
    seed: int = 0
    paper: bool = False


@dataclass(frozen=True, eq=False)
class Pipeline:
    options: Options
    classes: Labels
    alignment: Alignment
    heads: list[Head]  # one; or, with several labels a document, one for each label against the rest
    novelty: NoveltyThreshold
    notes: list[str]
    accuracy: float | None = None  # on held-out examples
    named: bool = False  # learned from names
    name_agreement: float | None = None  # the neighbour agreement of the names, before they were sharpened
    # From the space of the model in use to that of the one it was trained with, if that was another.
    projection: np.ndarray | None = None

    @classmethod
    def from_examples(cls, options: Options, documents: Posteriors, labels: ArrayLike) -> Pipeline:
        separator, seed = options.label_separator, options.seed
        given = tidy_labels(labels, separator)
        examples = gather_examples(documents, given, separator, seed)
        member = examples.member
        if separator and member.all(axis=0).any():
            everywhere = examples.classes[member.all(axis=0).argmax()]
            raise MBayError(f'Every example has the label "{everywhere}". Add some without it.')
        alignment = Alignment.of_examples(examples.posteriors, member, options.centre and not options.paper)
        centred = alignment.centred(examples.posteriors)
        points, heads = examples.posteriors if options.paper else centred, []
        for targets in member.T.astype(np.intp) if separator else [member.argmax(axis=1)]:
            estimator = make_estimator(options.method, seed, options.paper)
            checks = calibrate(estimator, points, targets, seed) if options.calibrate else (None, None)
            heads.append(Head(method_name(options.method), estimator.fit(points, targets), *checks))
        held_out = None if separator else heads[0].held_out
        return cls(
            options,
            np.array(examples.classes, dtype=object),
            alignment,
            heads,
            NoveltyThreshold.of_examples(centred.mean, member, alignment),
            examples.notes,
            float(held_out.correct.mean()) if held_out else None,
        ).adapted_to(documents[given == ""])

    @classmethod
    def from_names(
        cls, options: Options, names: Names, documents: Posteriors, labels: Labels | None = None
    ) -> Pipeline:
        """`labels` has those of some documents, and may include new ones."""
        if options.label_separator:
            raise MBayError("Several labels a document can only be learned from examples, not from names.")
        if options.paper:
            raise MBayError("The paper's setting learns from examples, not from names. Leave it out.")
        labels = np.full(len(documents), "", dtype=object) if labels is None else labels
        known = shuffled(documents, options.seed, labels)
        known = known[labels[known] != ""]
        classes = sorted({*names.labels, *labels[known]})
        vectors = membership(np.array(names.labels, dtype=object), classes, None).T @ names.vectors
        anchors = anchors_of(vectors, documents[known], membership(labels[known], classes, None))
        sample = documents[sample_languages(documents, options.seed)]
        alignment, agreement = align_to_names(
            anchors, sample, options.centre, options.self_train, options.seed
        )
        novelty = NoveltyThreshold.of_names(len(classes))
        headless = cls(options, np.array(classes, dtype=object), alignment, [], novelty, list(names.notes))
        headless = replace(headless, named=True, name_agreement=agreement).adapted_to(sample)
        return replace(headless, heads=[nearest_class_head(headless.alignment, sample, agreement)])

    @property
    def dim(self) -> int:
        return len(self.alignment.offsets.centre if self.projection is None else self.projection)

    def behind(self, projection: np.ndarray) -> Pipeline:
        """Return it for another model, whose means times `projection` stand in for the present one's."""
        return replace(
            self, projection=projection if self.projection is None else projection @ self.projection
        )

    def adapted_to(self, documents: Posteriors) -> Pipeline:
        options = self.options
        if options.paper or not options.centre:
            return self
        self_train = options.self_train and not options.label_separator
        alignment = self.alignment.adapted_to(self._projected(documents), self_train, options.seed)
        return replace(self, alignment=alignment)

    def centred(self, documents: Posteriors) -> np.ndarray:
        """Return points in the space of the class prototypes, before self-training draws each to a class."""
        unturned = {
            code: replace(each, turn=0 * each.turn) for code, each in self.alignment.adaptations.items()
        }
        return replace(self.alignment, adaptations=unturned).apply(self._projected(documents)).mean

    def probabilities(self, documents: Posteriors) -> Floats:
        """Return a table (documents, classes), with NaN for a skipped document."""
        documents = self._projected(documents)
        return self._probabilities(documents, self.alignment.apply(documents))

    def choose(self, probabilities: Floats) -> tuple[Labels, Floats]:
        """Return each document's label or labels, and the probability that this is exactly right."""
        best, embedded = probabilities.argmax(axis=1), ~np.isnan(probabilities[:, 0])
        if not (separator := self.options.label_separator):
            return np.where(embedded, self.classes[best], ""), probabilities.max(axis=1)
        chosen = probabilities >= 0.5
        chosen[np.arange(len(best)), best] = embedded
        sets, which = np.unique(chosen, axis=0, return_inverse=True)
        names = np.array([separator.join(self.classes[row]) for row in sets], dtype=object)
        return names[which.ravel()], np.where(chosen, probabilities, 1 - probabilities).prod(axis=1)

    def judge(self, documents: Posteriors) -> tuple[pd.DataFrame, Floats]:
        """Return a table of closest, probability, fits and earned; and all the probabilities."""
        documents = self._projected(documents)
        aligned = self.alignment.apply(documents)
        probabilities = self._probabilities(documents, aligned)
        closest, probability = self.choose(probabilities)
        has_direction = documents.mean.any(axis=1)
        judged = {
            "closest": pd.array(closest, "str"),
            "probability": probability,
            "fits": self.novelty.cleared_by(aligned, self.alignment) & has_direction,
            "earned": self._earned(probability, documents.language),
        }
        return pd.DataFrame(judged), probabilities

    def slope(self, document: Posteriors, index: int) -> Floats:
        """Return the gradient of a class's log odds in the mean. Finite differences suit any head."""
        document = self._projected(document)
        step, dim, length = 0.01, document.shape[1], lengths(document.mean).item()
        steps = step * np.eye(dim + 1, dim, dtype=np.float32)
        copies = document[np.zeros(dim + 1, dtype=np.intp)]
        if self.options.paper:
            scores = self._log_scores(replace(copies, mean=copies.mean + length * steps))
        else:
            centred = self.alignment.centred(copies)
            scores = self._log_scores(self.alignment.adapt(replace(centred, mean=centred.mean + steps)))
        lead = scores[:, index]
        if not self.options.label_separator:
            rivals = np.delete(scores, index, axis=1)
            lead = lead - rivals @ softmax(rivals[-1])
        slope = (lead[:-1] - lead[-1]) / (step * length)
        return slope if self.projection is None else self.projection @ slope

    @property
    def caveat(self) -> str:
        """Why a probable label may not be marked sure, if there is such a reason."""
        if self._labels_follow_groups:
            return ""
        across = "These labels cut across the groups that the documents form"
        if self.named:
            cause = "There are too few documents to check the names on" if self._agreement is None else across
            marked = "no label is" if self._names_sure_from > 1 else "fewer labels are"
            return f"{cause}, so {marked} marked sure. Keywords or examples would help."
        if self._agreement is None or not self._held_out:
            return ""
        return (
            f"{across}, so a label is marked sure only where held-out examples of its language bear it out."
        )

    @property
    def cuts_across_groups(self) -> bool:
        """Whether neighbouring documents were seen to disagree too often. Accuracy is then low."""
        return self._agreement is not None and not self._labels_follow_groups

    @property
    def _agreement(self) -> float | None:
        return self.name_agreement if self.named else self.alignment.agreement

    @property
    def _labels_follow_groups(self) -> bool:
        return self._agreement is not None and self._agreement > least_agreement(len(self.classes))

    @property
    def _names_sure_from(self) -> float:
        """The probability that earns "sure" where the names' agreement falls short. Above 1, none does."""
        if self._agreement is None:
            return np.inf
        missing = (least_agreement(len(self.classes)) - self._agreement) / _FADING
        return DEFAULT_THRESHOLD + (1 - DEFAULT_THRESHOLD) * missing

    @property
    def _held_out(self) -> HeldOut | None:
        return None if self.options.label_separator else self.heads[0].held_out

    def _projected(self, documents: Posteriors) -> Posteriors:
        if (matrix := self.projection) is None:
            return documents
        return replace(documents, mean=documents.mean @ matrix, variance=documents.variance @ matrix**2)

    def _earned(self, probability: Floats, languages: np.ndarray) -> NDArray[np.bool_]:
        """Return whether something vouches for each probability: agreement, or held-out examples."""
        if self._labels_follow_groups or not (self.named or self._held_out):
            return np.ones(len(probability), dtype=bool)
        if self._held_out is None:
            return probability >= self._names_sure_from
        if self._agreement is None:
            return probability >= self._held_out.sure_from(0)
        # The documents were seen to disagree, so examples speak only for their own languages.
        at_home = self.alignment.familiarity(languages) >= 0.5
        return at_home & (probability >= self._held_out.sure_from(margin=2))

    def _log_scores(self, points: Posteriors) -> Floats:
        """Return log probabilities of embedded documents. With several labels, each one's log odds."""
        scores = [head.log_probabilities(points, self.alignment) for head in self.heads]
        several = self.options.label_separator
        return np.stack([s[:, 1] - s[:, 0] for s in scores], axis=1) if several else scores[0]

    def _probabilities(self, documents: Posteriors, aligned: Posteriors) -> Floats:
        probabilities = np.full((len(documents), len(self.classes)), np.nan)
        if (embedded := documents.placed).any():
            scores = self._log_scores((documents if self.options.paper else aligned)[embedded])
            probabilities[embedded] = expit(scores) if self.options.label_separator else np.exp(scores)
        return probabilities
