"""English reviews of many kinds of product, and requests, written by GPT-2. Open data has neither."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mbay_core.errors import Progress

WRITER = "openai-community/gpt2"

_BATCH, _CHOICES, _TEMPERATURE = 384, 50, 0.9
_COMMON_TOKENS = 30_000  # GPT-2 numbers its tokens by frequency
# GPT-2 has read many shops' reviews in this form, and follows a title more closely than the stars.
_REVIEW = "Rated {stars} out of 5 by Anonymous from {title}"
_TITLES = {
    1: "Terrible, Junk, Awful, Disappointed, Defective, Useless, Frustrating, Avoid, Broken, Poor, Horrible",
    3: "Okay, Average, Meh, Mixed, Decent",
    5: "Great, Excellent, Perfect, Happy, Nice, Recommended, Good",
}
_SUBJECTS = (
    "laptop, printer, router, TV, camera, speaker, headset, keyboard, monitor, charger, battery, watch, "
    "vacuum, washer, fridge, oven, blender, drill, mower, heater, lamp, mattress, chair, desk, jacket, "
    "dress, shoe, bag, shampoo, cream, coffee, toy, game, book, bike, car, tire, hotel, room, flight, "
    "airline, bus, bank, card, insurance, app, software, website, update, account, subscription, course, "
    "teacher, doctor, clinic, gym, job, manager, store, seller, delivery, shipping, package, order, refund,"
    " price, quality, support, service, staff, installation, screen, sound, size"
)
_OPENINGS = "The {0}, This {0}, My {0}, Their {0}, The {0}, I, It, We, They, After, No, Not, Very, Still, Had"
_SETTINGS = (
    "Voice commands:\n- Turn on the lights.\n- What time is it in Rome?\n-",
    "Messages to our help desk:\n- How do I reset my password?\n- Please send me an invoice.\n-",
    "Shoppers ask:\n- Does it come in blue?\n- I need a larger size.\n-",
    "Guests ask:\n- Is there a pool?\n- Please book us a taxi.\n-",
)
_ASKING = (
    "Please, Can you, Could you, Can I, How do I, How much, How long, I would like to, I want to, I need, "
    "Is there, Is it, Is the, Are there, Do you, Does it, Do I, Will it, What is, What, When, Where, Which,"
    " Who, Show, Find, Tell me, Give me, Send, Set, Add, Change, Cancel, Delete, Stop, Open, Make, Get, "
    "Check, Book, Call, Play, Put, Let me"
)
_FIRST_SENTENCE = re.compile(r"[^\n.!?]{8,}([.?]|(?=\n))")
_WHOLE_SENTENCES = re.compile(r"[^\n]*[.!?](?=\s|$)")
_KEPT_FOR_TESTS = re.compile(r"phone|mobile|android|lounge", re.IGNORECASE)


def imagined_reviews(count: int, progress: Progress) -> Iterator[str]:
    """Yield nearly so many, of a sentence or a few."""

    def prompts(random: np.random.Generator) -> list[tuple[str, str]]:
        stars = random.choice([1, 3, 5], p=[0.6, 0.1, 0.3])
        drawn = (random.choice(own.split(", "), _BATCH) for own in (_TITLES[stars], _OPENINGS, _SUBJECTS))
        return [
            (_REVIEW.format(stars=stars, title=title), opening.format(subject))
            for title, opening, subject in zip(*drawn, strict=True)
        ]

    return _written(prompts, _WHOLE_SENTENCES, 36, count, partial(progress, "Imagining reviews"))


def imagined_requests(count: int, progress: Progress) -> Iterator[str]:
    """Yield nearly so many questions and requests, of one sentence each."""

    def prompts(random: np.random.Generator) -> list[tuple[str, str]]:
        setting = random.choice(_SETTINGS)
        return [(setting, opening) for opening in random.choice(_ASKING.split(", "), _BATCH)]

    return _written(prompts, _FIRST_SENTENCE, 14, count, partial(progress, "Imagining requests"))


def _written(
    prompts: Callable[[np.random.Generator], list[tuple[str, str]]],
    wanted: re.Pattern[str],
    tokens: int,
    count: int,
    progress: Callable[[int, int], None],
) -> Iterator[str]:
    """`prompts` gives a batch of contexts, each with the first words of what is to be written."""
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokeniser = AutoTokenizer.from_pretrained(WRITER)
    writer = AutoModelForCausalLM.from_pretrained(WRITER, dtype=torch.bfloat16).eval().transformer
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    for done in range(0, count, _BATCH):
        progress(done, count)
        batch = prompts(random)
        written = _continued(writer, tokeniser([" ".join(own) for own in batch])["input_ids"], tokens)
        for (context, _), text in zip(batch, tokeniser.batch_decode(written), strict=True):
            found = wanted.match(text[len(context) + 1 :])
            if found and not _KEPT_FOR_TESTS.search(found[0]):
                yield found[0]


@torch.inference_mode()
def _continued(writer: Any, prompts: list[list[int]], more: int) -> Tensor:
    """Sample with a fixed cache and a smaller vocabulary, several times as fast as `generate`."""
    tokens = torch.full((len(prompts), max(map(len, prompts)) + more), -1)
    for row, prompt in enumerate(prompts):
        tokens[row, : len(prompt)] = torch.tensor(prompt)
    heads, width = writer.config.n_head, writer.config.n_embd
    shape = (len(writer.h), 2, len(prompts), heads, tokens.shape[1], width // heads)
    cache = torch.zeros(shape, dtype=writer.dtype)
    for at in range(tokens.shape[1] - 1):
        # While all prompts agree, one stands for all.
        rows = 1 if (tokens[:, : at + 2] == tokens[0, : at + 2]).all() else len(prompts)
        state = writer.wte(tokens[:rows, at]) + writer.wpe.weight[at]
        for block, (keys, values) in zip(writer.h, cache, strict=True):
            query, key, value = block.attn.c_attn(block.ln_1(state)).view(rows, 3, heads, -1).unbind(1)
            keys[:, :, at], values[:, :, at] = key, value
            seen = np.s_[:rows, :, : at + 1]
            attended = functional.scaled_dot_product_attention(query[:, :, None], keys[seen], values[seen])
            state = state + block.attn.c_proj(attended.reshape(rows, width))
            hidden = functional.gelu(block.mlp.c_fc(block.ln_2(state)), approximate="tanh")
            state = state + block.mlp.c_proj(hidden)
        if (free := tokens[:, at + 1] < 0).any():
            scores = functional.linear(writer.ln_f(state), writer.wte.weight[:_COMMON_TOKENS]).float()
            best, choices = scores.topk(_CHOICES)
            drawn = choices.gather(1, (best / _TEMPERATURE).softmax(1).multinomial(1))[:, 0]
            tokens[:, at + 1] = torch.where(free, drawn, tokens[:, at + 1])
    return tokens
