"""Meanings from a sentence-embedding model, on the scale of the embedded features."""

from collections.abc import Sequence

import numpy as np

from simlab.errors import UserError

ENGLISH_MODEL = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"

# Asked this, a model groups words more by kind, and less by association, than when given a word.
QUESTION = "What kind of thing is a {}?"
SQUARED_DISTANCE = 36.0  # the mean between two words of the embedded lexicon


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """Vectors `[texts, dimensions]` from a model of the Hugging Face hub, or in a folder."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise UserError(
            "Meanings for words beyond the embedded ones need a sentence-embedding model. Install "
            'its library with `pip install "sentence-transformers>=5"`, which is simlab\'s extra '
            "`embeddings`; or give features= a table of your own."
        ) from None
    try:
        encoder = SentenceTransformer(model, device="cpu", trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise UserError(
            f"embedding={model} could not be loaded: {str(error).splitlines()[0]} Give the name of "
            "a model on the Hugging Face hub, which needs a network once, or a folder that has one."
        ) from None
    return np.asarray(encoder.encode(list(texts), batch_size=64, show_progress_bar=False))


def as_features(vectors: np.ndarray) -> np.ndarray:
    """Embeddings as values from 0 to 1, `[words, dimensions]`, as far apart as embedded words.

    What all the words share is taken out, and each is put equally far from the middle, so that no
    word is near every other. The maps then learn them as they do the embedded features.
    """
    centred = vectors - vectors.mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(min=1e-12)
    return (0.5 + directions * np.sqrt(SQUARED_DISTANCE / 2)).clip(0, 1).astype(float).round(3)
