"""Drafts of pronunciations from the program espeak-ng, turned into broad IPA."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import regex

from simlab.dislex.lexicon.languages import base_code
from simlab.errors import UserError

INSTALL = {
    "darwin": "brew install espeak-ng",
    "win32": "winget install eSpeak-NG.eSpeak-NG",
    "linux": "sudo apt-get install espeak-ng",
}
MANDARIN = "cmn-latn-pinyin"  # the voice cmn reads most characters as English

# English and Spanish are the varieties of the embedded lexicon.
_USUAL_VOICES = {"en": "en-us", "es": "es-419", "es-es": "es", "fr": "fr-fr", "no": "nb"}
_USUAL_VOICES |= dict.fromkeys(("zh", "zho", "cmn"), MANDARIN)

# In order: its private signs for sounds, and allophones that would count as phonemes.
_RESPELLINGS = {
    "en-us": "ɜːɹ=ɝ ɜː=ɝ oːɹ=ɔɹ ː= ɾ=t ʔ=t n̩=ən ɐ=ə ᵻ=ɪ ɹɹ=ɹ ɚɹ=ɚ",
    "es": "β=b ð=d ɣ=ɡ ɛ=e ɪ=i ʊ=u jj=ʝ ŋx=nx",
    "da": "?=ʔ",
    "de": "??=ʊɐ̯",
    "fr": "yˈi=ɥˈi yˌi=ɥˌi yi=ɥi",
    "ga": "A=ɑ",
    "ko": "q=k -=\u0348 tʃh=tɕʰ ph=pʰ th=tʰ kh=kʰ",
    "pt-br": "y=i æ=ɐ",
    "ru": 'ɪ^=ʲ u"=u ɭ=l',
    "yue": "nɡ=ŋ ˈŋ=ˈŋ̩ aa=aː yu=y oe=œ eo=ɵ ph=pʰ th=tʰ kh=kʰ",
    "cmn": "ts.=ʈʂ s.=ʂ i.=ɨ i̪=ɨ o-=ɤ ər=ɚ nɡ=ŋ h=ʰ χ=x ʲ= ˈ= ˌ=",
}
_EVERY_VOICE = "r.=ɽ #=\u0325"
# These scripts leave vowels or tones for the reader to work out, and espeak-ng often fails to.
_UNRELIABLE = {"ar", "fa", "he", "th", "ur"}
_SWITCH = re.compile(r"\([a-z]{2,3}(?:-\w+)*\)")
_SPELT_OUT = re.compile(r"\(en\).*\)lˈe")  # it names an unknown character, as "Chinese letter"


class Draft(NamedTuple):
    ipa: str
    doubt: str = ""


def voice_for(language: str) -> str | None:
    """The voice for a code such as `fr` or `pt_br`, or None if espeak-ng lacks the language."""
    code = language.casefold().replace("_", "-")
    for name in (code, base_code(code)):
        if (voice := _USUAL_VOICES.get(name, name)) in _voices():
            return voice
    return None


def transcribe(spellings: Sequence[str], voice: str) -> list[Draft]:
    """A pronunciation for each spelling, with any reason that espeak-ng gives to doubt it."""
    # Punctuation would start a new line of output, and [[...]] is espeak-ng's own notation.
    lines = [regex.sub(r"[^\p{L}\p{M}\p{N}'’-]+", " ", spelling) for spelling in spellings]
    written = _speak(lines, voice, "--ipa")
    if voice == MANDARIN:
        written = list(map(_with_whole_tones, written, _speak(lines, voice, "-x")))
    if voice == "ko":
        written = list(map(_with_tense_affricates, written, _speak(lines, voice, "-x")))
    return [_draft(ipa, voice) for ipa in written]


def _draft(ipa: str, voice: str) -> Draft:
    if not ipa.strip() or _SPELT_OUT.search(ipa):
        return Draft("", "espeak-ng cannot read it")
    doubt = "espeak-ng read it as a word of another language" if _SWITCH.search(ipa) else ""
    if base_code(voice) in _UNRELIABLE:
        doubt = doubt or "espeak-ng often misreads this script"
    ipa = _SWITCH.sub("", ipa)
    own = _RESPELLINGS.get(voice) or _RESPELLINGS.get(base_code(voice), "")
    for respelling in f"{own} {_EVERY_VOICE}".split():
        written, meant = respelling.split("=")
        ipa = ipa.replace(written, meant)
    return Draft(ipa.strip(), doubt)


def _with_whole_tones(ipa: str, mnemonics: str) -> str:
    """Its IPA keeps one digit of a tone, so that 55 and 51 are alike; its mnemonics keep all."""
    tones = iter(re.findall(r"\d+", mnemonics))
    return re.sub(r"[\dɜ](\S*)", lambda tone: tone[1] + next(tones, ""), ipa)


def _with_tense_affricates(ipa: str, mnemonics: str) -> str:
    """Its IPA writes Korean's plain and tense affricates alike; its mnemonics do not."""
    marks = iter(re.findall("tS;(-?)", mnemonics))
    return re.sub("tɕ", lambda sound: sound[0] + next(marks, ""), ipa)


def _speak(lines: Sequence[str], voice: str, notation: str) -> list[str]:
    spoken = _run("-q", "-b", "1", notation, "-v", voice, text="\n".join(lines) + "\n")
    if len(spoken) == len(lines):
        return spoken
    if len(lines) == 1:
        return [" ".join(spoken)]
    half = len(lines) // 2  # it broke some entry into clauses
    return _speak(lines[:half], voice, notation) + _speak(lines[half:], voice, notation)


@cache
def _voices() -> set[str]:
    return {line.split()[1].casefold() for line in _run("--voices")[1:]}


def _run(*options: str, text: str = "") -> list[str]:
    program = shutil.which("espeak-ng")
    if program is None:
        raise UserError(
            "Words without a pronunciation need the program espeak-ng. Install it with "
            f"`{INSTALL.get(sys.platform, INSTALL['linux'])}`, or fill in the columns <code>_ipa."
        )
    done = subprocess.run([program, *options], input=text, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise UserError(f"espeak-ng {' '.join(options)} failed: {done.stderr.strip()}")
    return done.stdout.splitlines()
