"""The strength of evidence in plain words, for the terminal and for the page alike."""

import math

from crossres.recognition.calibration.strength import CHANCES
from crossres.recognition.searcher import Candidate

LIMITS = (
    "The ratios were measured on public sets of faces. They are not validated for casework, and "
    "never prove identity."
)


def ratio(log10_lr: float) -> str:
    """Return a likelihood ratio as ``600`` or as ``1/20``, to one digit, and rounded towards 1."""
    power = math.floor(abs(log10_lr))
    times = math.floor(10 ** (abs(log10_lr) - power)) * 10**power
    return f"1/{times:,}" if log10_lr < 0 and times > 1 else f"{times:,}"


def support(candidate: Candidate) -> str:
    """Say which way a candidate's score points, and how many strangers would score as high."""
    if candidate.log10_lr is None or candidate.chance is None:
        return ""
    who, times = candidate.subject or "this distractor", ratio(abs(candidate.log10_lr))
    if times == "1":
        likelier = f"about as likely for {who} as for someone else"
    elif candidate.log10_lr > 0:
        likelier = f"about {times} times likelier for {who} than for someone else"
    else:
        likelier = f"about {times} times likelier for someone else than for {who}"
    if candidate.chance >= max(CHANCES):
        strangers = "Half of all strangers, or more, may"
    else:
        count = math.ceil(float(f"{1000 * candidate.chance:.2g}"))
        strangers = f"Up to about {count} in 1,000 strangers"
    return f"This score is {likelier}. {strangers} score as high in this search."


def among(people: int) -> str:
    """Say what a ratio is, and what it means in a search among so many people."""
    meaning = (
        "A likelihood ratio says how much likelier a score is for the same person than for two "
        "people."
    )
    if people == 1:
        return f"{meaning} If this person was picked out of many, divide it by their number."
    return (
        f"{meaning} Among {people:,} people, someone scores high by chance, so divide each ratio "
        f"by {people:,}: one below {people:,} is no sign that the face is of anyone enrolled."
    )


def false_matches(searches: int, fpir: float) -> str:
    """Say how many false matches a whole search should be expected to hold."""
    count = f"{searches:,} faces or tracks were" if searches != 1 else "1 face or track was"
    expected = float(f"{searches * fpir:.2g}")
    return (
        f"{count} searched for, and up to {100 * fpir:g}% of strangers match. So expect up to "
        f"{expected:,.12g} false matches in this search, on average."
    )
