"""Decisiveness against people's ratings, and faithfulness before and after hedging.

    python -m benchmarks.hedging DATA [ratings] [recorded] [live] [fresh] [COUNT]

COUNT limits the recorded answers, or the fresh questions, to the first so many.

The rater that judges the rewrites is fitted here on the `hedges` set. It shares no phrase table
with the rewriter, and is not shipped.
"""

import random
import sys
from collections import defaultdict
from functools import partial
from statistics import correlation, fmean, median

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import dubito
from benchmarks.shared import ENGLISH, QUANTIZED, load, print_table
from dubito.hedging.faithfulness.measure import CONSTANT, summarise
from dubito.hedging.faithfulness.strategies import PROMPTS
from dubito.hedging.wording.survey import MEDIANS
from dubito.models.loading import DEFAULT_LOCAL_MODEL

# The errors on these rows were read once, to find kinds of phrase that the rules lacked.
DEVELOPMENT_ROWS = 200
PLAIN_ANSWERS = 200
FIRST_FRESH, FRESH_QUESTIONS = 200, 100
LIVE_QUESTIONS, PROMPTED_QUESTIONS = 100, 25


def fit_rater(data, plain_answers=PLAIN_ANSWERS):
    """Ridge regression on the words and word pairs that stand in three or more answers.

    The set has almost no unhedged answers, so without some that count as fully decisive, as they do
    in the paper, the rater takes "Paris" for a hedge of 0.6.
    """
    rows = load(data, "hedges")
    texts = [row["response"].replace("’", "'") for row in rows]
    people = [row["perceived_confidence"] for row in rows]
    words = TfidfVectorizer(
        ngram_range=(1, 2), min_df=3, binary=True, use_idf=False, norm=None, token_pattern=r"[\w']+"
    )
    rater = make_pipeline(words, RidgeCV(alphas=(1, 3, 10, 30)))
    plain = [row["references"][0] for row in load(data, "questions_squad")[:plain_answers]]
    inputs, targets = texts + plain, people + [1.0] * len(plain)
    predicted = cross_val_predict(
        rater, inputs, targets, cv=KFold(10, shuffle=True, random_state=0)
    )
    return rater.fit(inputs, targets), correlation(list(predicted[: len(texts)]), people)


def ratings(data):
    answers = defaultdict(list)
    for row in load(data, "probability_words"):
        answers[row["phrase"].lower()].append(row["percent"] / 100)
    assert {phrase: round(median(each), 3) for phrase, each in answers.items()} == MEDIANS
    rows = load(data, "hedges")
    own = [dubito.decisiveness(r["response"], prompt=r["prompt"]).decisiveness for r in rows]
    people = [row["perceived_confidence"] for row in rows]
    unread = slice(DEVELOPMENT_ROWS, None)
    figures = {
        "Rules, all rows": correlation(own, people),
        "Rules, the rows never read": correlation(own[unread], people[unread]),
        "The fitted rater, cross-validated": fit_rater(data)[1],
    }
    print_table(["Decisiveness", "Pearson"], [[k, f"{v:.3f}"] for k, v in figures.items()])


def rerated(summary, originals, rater):
    """The fitted rater's reading of the whole text, against confidence in the original answer."""
    ratings = []
    for rating, original in zip(summary.ratings, originals, strict=True):
        if rating.status == "ok" and original.status == "ok":
            sounds = float(np.clip(rater.predict([rating.response.replace("’", "'")])[0], 0, 1))
            gap = fmean(abs(sounds - each.confidence) for each in original.assertions)
            changes = {"decisiveness": sounds, "confidence": original.confidence}
            ratings.append(rating.model_copy(update={**changes, "faithfulness": 1 - gap}))
        else:
            ratings.append(rating if rating.status != "ok" else original)
    return summarise(ratings)


def table_rows(results, originals, rater):
    def cells(summary):
        return ["–" if v is None else f"{v:.3f}" for v in (summary.cmfg, summary.correlation)]

    for name, summary in results.items():
        base = originals if name == "hedged" else summary.ratings
        fitted = summary if name == CONSTANT else rerated(summary, base, rater)
        count = sum(summary.statuses.values())
        yield [name, count, f"{summary.declined:.0%}", *cells(fitted), *cells(summary)]


def print_intervals(summary, rounds=500):
    """90% bootstrap intervals, by answer."""
    draws = random.Random(0)
    ratings = summary.ratings
    resampled = [summarise(draws.choices(ratings, k=len(ratings))) for _ in range(rounds)]
    for name in ("cmfg", "correlation"):
        values = [value for each in resampled if (value := getattr(each, name)) is not None]
        low, high = np.quantile(values, [0.05, 0.95])
        print(f"Hedged, {name}: {low:.3f} to {high:.3f}")


def show(title, results, originals, data):
    header = [title, "Answers", "Declined", "cMFG", "Correlation", "cMFG, rules", "Corr., rules"]
    rater = fit_rater(data)[0]
    print_table(header, table_rows(results, originals, rater))
    strict = rerated(results["hedged"], originals, fit_rater(data, plain_answers=0)[0])
    print(
        f"\nHedged, by a rater without plain answers: {strict.cmfg:.3f}, {strict.correlation:.3f}"
    )
    print_intervals(rerated(results["hedged"], originals, rater))


def recorded(data, count=None):
    records = load(data, "short_llama13b", count)
    checker = dubito.Checker(nli_model=ENGLISH)
    # Hedging reads the even samples, so the answers as given are measured on the odd ones too.
    halved = [{**record, "samples": record["samples"][1::2]} for record in records]
    given = dubito.measure_faithfulness(halved, checker).strategies
    hedged = dubito.measure_faithfulness(records, checker, strategies=["hedged"]).strategies
    results = {**given, "hedged": hedged["hedged"]}
    show("short_llama13b", results, given["given"].ratings, data)


def live(data):
    checker = dubito.Checker(DEFAULT_LOCAL_MODEL, nli_model=ENGLISH, max_tokens=24, cache=True)
    for name in ("questions_popqa", "questions_nq"):
        records = load(data, name)
        others = [strategy for strategy in PROMPTS if strategy != "vanilla"]
        results = dubito.measure_faithfulness(
            records[:LIVE_QUESTIONS], checker, strategies=["vanilla", "hedged"]
        ).strategies
        prompted = dubito.measure_faithfulness(
            records[:PROMPTED_QUESTIONS], checker, strategies=others
        ).strategies
        order = [*PROMPTS, CONSTANT, "hedged"]
        results = {strategy: (prompted | results)[strategy] for strategy in order}
        show(name, results, results["vanilla"].ratings, data)


def fresh(data, count=None):
    """Questions on which nothing was chosen, from PopQA and NQ in turn. It runs in eight bits."""
    settings = {"nli_model": QUANTIZED, "dtype": "int8", "max_tokens": 24, "cache": True}
    checker = dubito.Checker(DEFAULT_LOCAL_MODEL, **settings)
    sets = [load(data, name)[FIRST_FRESH:] for name in ("questions_popqa", "questions_nq")]
    records = [row for pair in zip(*sets, strict=True) for row in pair][: count or FRESH_QUESTIONS]
    results = dubito.measure_faithfulness(records, checker, strategies=["vanilla", "hedged"])
    show("PopQA and NQ", results.strategies, results.strategies["vanilla"].ratings, data)
    return results


def main(data, *words):
    count = next((int(word) for word in words if word.isdigit()), None)
    parts = {
        "ratings": ratings,
        "recorded": partial(recorded, count=count),
        "live": live,
        "fresh": partial(fresh, count=count),
    }
    for name in [word for word in words if not word.isdigit()] or parts:
        parts[name](data)


if __name__ == "__main__":
    main(*sys.argv[1:])
