from mbay_core import Topics
from mbay_core.topics import SPACES_PART, STEPS_PART, read_spaces, read_steps


def opened(parts, model, corpus, posteriors=None):
    """The topics in a project's two parts."""
    posteriors = model.infer(corpus) if posteriors is None else posteriors
    spaces = read_spaces(parts[SPACES_PART], corpus.table["text"], posteriors)
    return Topics(model, corpus, posteriors, read_steps(parts[STEPS_PART], list(spaces)), spaces)
