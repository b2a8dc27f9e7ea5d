"""The test's own record of what the user has decided. It knows documents by their ids, and none of mbay."""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Shaping:
    """Decisions about topics. A group is a level and a number."""

    names: dict = field(default_factory=dict)
    made: frozenset = frozenset()  # by merging, splitting, seeding or moving
    decided: dict = field(default_factory=dict)  # whether a document has a topic, by its id and that number

    @property
    def shaped(self):
        """The groups that must come through finding the topics again."""
        return self.made | set(self.names)

    def named(self, group, name):
        return replace(
            self, names={own: called for own, called in (self.names | {group: name}).items() if called}
        )

    def having_made(self, *groups):
        return replace(self, made=self.made | set(groups))

    def having_decided(self, document, verdicts):
        decided = self.decided | {(document, number): given for number, given in verdicts.items()}
        return replace(self.having_made(*(("topic", number) for number in verdicts)), decided=decided)

    def undecided(self, numbers):
        return replace(self, decided={key: own for key, own in self.decided.items() if key[1] not in numbers})

    def without(self, groups):
        decided = self.undecided({number for level, number in groups if level == "topic"}).decided
        names = {group: name for group, name in self.names.items() if group not in groups}
        return Shaping(names, self.made - set(groups), decided)


@dataclass(frozen=True)
class Answer:
    labels: object  # the set of labels that it was given under
    id: str
    meant: frozenset  # the original labels that the chosen one stood for; none if it undoes another set's
    offered: frozenset = frozenset()  # the original labels, if the document was drawn at random


@dataclass(frozen=True)
class Rename:
    labels: object
    originals: frozenset
    name: str


@dataclass(frozen=True)
class Labelled:
    """Decisions about labels, under every set of them."""

    labels: object = None  # the set in use: a column's name, or the labels themselves
    trained: frozenset = frozenset()  # its original labels
    log: tuple = ()

    def own(self, kind):
        return [entry for entry in self.log if isinstance(entry, kind) and entry.labels == self.labels]

    @property
    def answers(self):
        """The last answer for each document under this set."""
        return {answer.id: answer for answer in self.own(Answer) if answer.meant}

    @property
    def originals(self):
        renamed = (rename.originals for rename in self.own(Rename))
        return self.trained.union(*renamed, *(answer.meant for answer in self.own(Answer)))

    def called(self, original):
        return [original, *(rename.name for rename in self.own(Rename) if original in rename.originals)][-1]

    def meant_by(self, name):
        return frozenset(own for own in self.originals if self.called(own) == name) or frozenset([name])

    def answered(self, document, name, sampled):
        meant = self.meant_by(name)
        return self._adding(
            Answer(self.labels, document, meant, self.originals | meant if sampled else frozenset())
        )

    def without_answer(self, document):
        if document not in self.answers:
            return self._adding(Answer(self.labels, document, frozenset()))
        return self.without(lambda entry: entry is self.answers[document])

    def renamed(self, old, new):
        return self._adding(Rename(self.labels, self.meant_by(old), new))

    def without(self, unwanted):
        return replace(self, log=tuple(entry for entry in self.log if not unwanted(entry)))

    def _adding(self, entry):
        return replace(self, log=(*self.log, entry))
