"""Reference speakers who learn by the paper's rules, and by a user's own map and pathway rules.

It uses nothing that release 0.2.0 lacks, so run it in a checkout of each to compare them.

python benchmarks/own_rules.py [SPEAKERS [THREADS]]
"""

import sys
import time
from dataclasses import dataclass
from statistics import median

import torch

from simlab.dislex import Life, Model, load_lexicon, naming, train, train_many


@dataclass(frozen=True)
class Move:
    def move(self, weights, word, activation, rate):
        return weights + rate * activation * (word - weights)


@dataclass(frozen=True)
class Oja:
    def connect(self, weights, source, target, rate):
        step = rate * source
        return weights * (1 - step * source) + step * target


def reference_seconds(instance):
    start = time.process_time()
    train(lexicon, Life(instance=instance))
    return time.process_time() - start


count = int(sys.argv[1]) if sys.argv[1:] else 5
threads = int(sys.argv[2]) if sys.argv[2:] else torch.get_num_threads()
lexicon, model = load_lexicon(), Model(map_rule=Move(), pathway_rule=Oja())
train(lexicon, Life(epochs=1), model)  # imports and compiled kernels
torch.set_num_threads(1)
print(f"The paper's rules: {median(map(reference_seconds, range(11))):.3f} s of CPU a speaker")

torch.set_num_threads(threads)
lives = [Life(instance=instance) for instance in range(count)]
start, cpu = time.perf_counter(), time.process_time()
speakers = [each for batch in train_many(lexicon, lives, model, device="cpu") for each in batch]
wall, cpu = time.perf_counter() - start, time.process_time() - cpu
named = torch.stack([naming(each) for each in speakers]).double().mean()
print(f"Own rules, {count} speakers, {threads} threads: {wall:.1f} s ({cpu:.1f} s of CPU)")
print(f"They name {named:.1%} of the words")
