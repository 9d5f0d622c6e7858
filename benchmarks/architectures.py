"""The time and memory of a reference speaker of each architecture, on one core.

python benchmarks/architectures.py
"""

import time
from dataclasses import replace
from statistics import median

import torch

from simlab.dislex import Architecture, Life, Model, load_lexicon, train

torch.set_num_threads(1)
two = load_lexicon()
# Three more languages, in which the Spanish words are dealt to other meanings.
five = replace(
    two,
    languages=("es", "en", "fr", "de", "it"),
    words=(*two.words, *[two.words[0]] * 3),
    sounds=(*two.sounds, *(two.sounds[0].roll(7 * n, 0) for n in (1, 2, 3))),
    ipa=(*two.ipa, *[two.ipa[0]] * 3),
)
cases = [(name, two) for name in ("kiran2013", "repetition", "lateral", "reading")]
print("architecture  languages  maps  pathways  seconds  MB   for each map and pathway")
for name, lexicon in (*cases, ("kiran2013", five)):
    model, times = Model(architecture=Architecture.load(name)), []
    for instance in range(5):
        start = time.process_time()
        speaker = train(lexicon, Life(instance=instance), model)
        times.append(time.process_time() - start)
    seconds, size = median(times), sum(t.nbytes for t in speaker.state_dict().values()) / 1e6
    maps, pathways = len(speaker.maps), len(speaker.pathways)
    print(
        f"{name:12} {len(lexicon.languages):10} {maps:5} {pathways:9} {seconds:8.2f} {size:4.0f}"
        f"  {1000 * seconds / (maps + pathways):.0f} ms, {size / (maps + pathways):.1f} MB"
    )
