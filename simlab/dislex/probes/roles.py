"""The role of each set of words in a study: trained, related or control."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from simlab.dislex.probes.reading import TRAINED_SETS
from simlab.errors import UserError, listing, suggestion
from simlab.questions import Option, Question, ask
from simlab.tables import Account, match_key
from simlab.tables.keys import alternatives

ROLES = {
    "trained": "for words that were practised",
    "control": "for unrelated words that were never practised",
    "related": "for unpractised words to which treatment may generalise",
}
TRANSLATION = "translation"  # the role of trained words in a language that was not treated
_UNTREATED = re.compile(r"(?i)control|ctrl|un(treat|train)|\bno(ne|t)?\b")  # only to ask
Sets = Mapping[str, Sequence[str]]  # the user's names of sets or conditions, by role


def roles_of(probes: pd.DataFrame, sets: Sets | None = None, source: str = "") -> pd.Series:
    """Each probe's role, by the documented name of its set or by `sets`. Otherwise, ask."""
    conditions = probes.get("condition", pd.Series("", probes.index))
    roles = _roles_by_label([*probes["set"].unique(), *conditions.unique()], sets or {})
    found = probes["set"].map(roles).astype(object)
    # A condition's role, as `control`, holds for words that would otherwise count as trained.
    plain = found.fillna("trained") == "trained"
    found = found.mask(plain & conditions.isin(roles), conditions.map(roles))
    unknown = list(probes["set"][found.isna()].unique()) if probes["set"].nunique() > 1 else []
    unknown += filter(_UNTREATED.search, conditions[plain & ~conditions.isin(roles)].unique())
    if unknown:
        options = [Option(f"sets.{r}", ROLES[r], choices=tuple(unknown), many=True) for r in ROLES]
        text = f"Were the words of {listing(unknown)} trained, related or controls?"
        ask(Question(source, text, tuple(options)))
    found = found.fillna("trained").astype(str)
    treated = probes.get("treated_language", probes.language).fillna(probes.language)
    if strays := set(treated) - set(probes.language):
        hint = suggestion(min(strays), filter(None, probes.language.unique()))
        raise UserError(f"{source}: no probe is in the treated language, {listing(strays)}. {hint}")
    return found.mask((found == "trained") & (treated != probes.language), TRANSLATION)


def check_words(probes: pd.DataFrame, answers: pd.DataFrame, account: Account) -> None:
    """No word of a patient is both trained and a control, though two sets may be numbered alike."""
    word = ["patient", "language", "item"]
    words = answers.join(probes[["patient", "language", "role"]], on="probe")[[*word, "role"]]
    words = words[words.role.isin(["trained", "control"])].drop_duplicates()
    shared = words.duplicated(word, keep=False)
    numbered = shared & words["item"].str.contains(r"\d$")
    whole = numbered.groupby([words.patient, words.role]).transform("all")
    if len(both := words[shared & ~whole.groupby(words.patient).transform("any")]):
        raise UserError(
            f"{account.name}: {listing(both['item'].unique())} of {listing(both.patient.unique())} "
            "are in both a trained set and a control set. Put each word in one set. A set that is "
            "treated later is trained throughout, and is a control while its phase is baseline."
        )
    if shared.any():
        account.remark(
            "the trained and control items have the same numbers, and are taken to be different "
            "words. If they are the same words, they are no control."
        )


def _roles_by_label(labels: Sequence[str], sets: Sets) -> dict[str, str]:
    known = {match_key(label): label for label in labels if label}
    declared: dict[str, str] = {}
    for role, given in sets.items():
        if role not in ROLES:
            raise UserError(f"{role!r} is no role of a set. {suggestion(role, ROLES)}")
        for label in alternatives(given):
            if match_key(label) not in known:
                hint = suggestion(label, known.values())
                raise UserError(f"sets.{role}: no set or condition is called {label!r}. {hint}")
            if (other := declared.setdefault(match_key(label), role)) != role:
                raise UserError(
                    f"The set {label} is in both sets.{other} and sets.{role}. Give it one role. A "
                    "set that is treated later is trained, and is a control until then."
                )
    roles = dict.fromkeys(TRAINED_SETS, "trained") | {role: role for role in ROLES} | declared
    return {label: roles[match_key(label)] for label in labels if match_key(label) in roles}
