"""ARPA files: the text format that HTK, KenLM and SRILM share."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch

from simlab.discourse.language import normalise
from simlab.discourse.ngram.corpus import END, MARKERS, START, UNKNOWN
from simlab.discourse.ngram.model import NEVER, Level, NgramModel
from simlab.errors import UserError
from simlab.storage import atomic
from simlab.tables import read_text

REMEDY = "Write the model again, in ARPA text format."
KENLM_BINARY = b"mmap lm "  # how such a file starts


def write_arpa(model: NgramModel, path: str | Path) -> None:
    """Write a file that `read_arpa`, SRILM and (from order 2) KenLM load."""

    def join(*parts: pa.Array | str, between: str) -> pa.Array:
        columns = [pc.cast(part, pa.large_string()) for part in (*parts, between)]
        return pc.binary_join_element_wise(*columns)

    def numbers(values: torch.Tensor) -> pa.Array:
        return pa.array(values[:-1].float().cpu().numpy())

    with atomic(Path(path)) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={x.table.absent}\n" for n, x in enumerate(model.levels, 1))
        names = model.vocabulary
        for n, level in enumerate(model.levels, 1):
            if n > 1:
                contexts, words = divmod(level.table.keys.cpu().numpy(), len(model.vocabulary))
                names = join(names.take(contexts), model.vocabulary.take(words), between=" ")
            backoff = [numbers(level.log_backoff)] if n < model.order else []
            lines = join(numbers(level.log_probability), names, *backoff, between="\t")
            file.write(f"\n\\{n}-grams:\n")
            for first in range(0, len(lines), 100_000):
                file.write("\n".join([*lines[first : first + 100_000].to_pylist(), ""]))
        file.write("\n\\end\\\n")


def is_arpa(path: Path) -> bool:
    """Whether `path` is named as a model or starts as one: HTK's often have no extension."""
    if {".arpa", ".lm"} & {suffix.lower() for suffix in path.suffixes}:
        return not path.is_dir()
    start = _first_bytes(path)
    return start.startswith(KENLM_BINARY) or bool(re.search(rb"(?m)^\\data\\\s+ngram ", start))


def _first_bytes(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(2000)
    return b""


def read_arpa(path: str | Path, lower_case: bool = False) -> NgramModel:
    """Load a model, with HTK's rule for OOV words. Any preamble, such as HTK's, is skipped.

    With `lower_case`, its words are spelt as cleaning does, unless it has that spelling too.
    """
    if _first_bytes(Path(path)).startswith(KENLM_BINARY):
        raise UserError(f"{path} is a KenLM binary. Give the ARPA text that it was built from.")
    if Path(path).suffix.lower() in (".gz", ".bz2", ".xz", ".zip", ".bin", ".binary"):
        raise UserError(f"{path} is compressed or binary. Give the model as ARPA text.")
    text = read_text(path).replace("\r", "\n")
    header, *parts = re.split(r"\n[ \t]*\\(\d+-grams:|end\\)", text.partition("\\data\\")[2])
    declared = re.findall(r"ngram\s+(\d+)\s*=\s*(\d{1,12})", header)
    expected = [f"{n}-grams:" for n in range(1, len(declared) + 1)]
    if not declared or parts[::2] != [*expected, "end\\"]:
        raise UserError(
            f"{path} is cut short or is not an ARPA file, which has \\data\\, a section for each "
            f"order and \\end\\. {REMEDY}"
        )
    levels: list[Level] = []
    try:
        for n, ((_, count), body) in enumerate(zip(declared, parts[1::2], strict=False), 1):
            lines = pc.ascii_trim_whitespace(pa.array(body.split("\n"), pa.large_string()))
            section = _Section(lines.filter(pc.not_equal(lines, "")), n)
            if len(section.lines) != int(count):
                raise _Malformed(f"it declares {count} {n}-grams and lists {len(section.lines)}")
            if n == 1:
                vocabulary = _vocabulary(section)
            levels.append(_level(section, vocabulary, levels))
    except _Malformed as cause:
        raise UserError(f"{path}: {cause}. {REMEDY}") from None
    return NgramModel(_lower_case(vocabulary) if lower_case else vocabulary, levels)


def _lower_case(vocabulary: pa.Array) -> pa.Array:
    words = vocabulary.to_pylist()
    taken = set(words)
    for place, spelling in enumerate(map(normalise, words)):
        if spelling not in taken:
            words[place] = spelling
            taken.add(spelling)
    return pa.array(words, pa.large_string())


class _Malformed(Exception):
    """What is wrong with the file."""


class _Section:
    """The lines of one order: a log-probability, n words and perhaps a back-off weight."""

    def __init__(self, lines: pa.Array, n: int) -> None:
        self.lines, self.n = lines, n
        rows = pc.ascii_split_whitespace(lines)
        self.fields, self.starts = rows.flatten(), rows.offsets.to_numpy()[:-1]
        widths = rows.value_lengths().to_numpy()
        self.refuse((widths <= n) | (widths > n + 2), f"is not a number and {n} words")
        self.has_backoff = widths == n + 2

    def refuse(self, bad: np.ndarray, cause: str) -> None:
        if bad.any():
            raise _Malformed(f"the line {self.lines[bad.argmax()].as_py()[:80]!r} {cause}")

    def words(self, column: int) -> pa.Array:
        words = self.fields.take(self.starts + 1 + column)
        return pc.if_else(pc.is_in(words, pa.array(["!!UNK", "<UNK>"])), MARKERS[UNKNOWN], words)

    def numbers(self) -> tuple[np.ndarray, np.ndarray]:
        backoff = np.zeros(len(self.lines))
        try:
            probability = self.fields.take(self.starts).cast(pa.float64()).to_numpy()
            given = self.fields.take(self.starts[self.has_backoff] + self.n + 1)
            backoff[self.has_backoff] = given.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid as error:
            raise _Malformed(f"among the {self.n}-grams, {str(error)[:100]}") from None
        self.refuse(~(probability <= 0) | ~(backoff < -NEVER), "has an impossible log-probability")
        return probability.clip(min=NEVER), backoff.clip(min=NEVER)


def _vocabulary(unigrams: _Section) -> pa.Array:
    words = unigrams.words(0)
    if pc.index(words, MARKERS[END]).as_py() < 0:
        raise _Malformed(f"it has no {MARKERS[END]}, which must end each utterance")
    return pa.concat_arrays([pa.array(MARKERS, pa.large_string()), words]).unique()


def _level(section: _Section, vocabulary: pa.Array, lower: list[Level]) -> Level:
    size = len(vocabulary)
    words = np.stack(
        [pc.index_in(section.words(k), vocabulary).fill_null(-1) for k in range(section.n)]
    )  # [n, ngrams]
    section.refuse(words.min(0) < 0, "has a word that is not among the 1-grams")
    # HTK counts across utterances ("</s> <s>"), and no such n-gram is ever looked up.
    needed = (words[1:] != START).all(0)
    keys = torch.from_numpy(words[0]).long()
    for below, word in zip(lower, words[1:], strict=True):
        contexts = below.table(keys)
        orphans = needed & (contexts == below.table.absent).numpy()
        section.refuse(orphans, "has no entry for its context")
        keys = contexts * size + torch.from_numpy(word)
    repeated = needed.copy()
    repeated[np.flatnonzero(needed)[np.unique(keys.numpy()[needed], return_index=True)[1]]] = False
    section.refuse(repeated, "repeats an n-gram")
    probability, backoff = map(torch.from_numpy, section.numbers())
    if lower:
        return Level(keys[needed], probability[needed], backoff[needed])
    never = probability.new_full((size,), NEVER)  # for a marker that the file leaves out
    backoff = torch.zeros_like(never).scatter(0, keys, backoff)
    return Level(torch.arange(size), never.scatter(0, keys, probability), backoff)
