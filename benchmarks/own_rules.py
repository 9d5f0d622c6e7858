"""Five reference speakers who learn by a user's own map rule and pathway rule.

It uses nothing that release 0.2.0 lacks, so run it in a checkout of each to compare them.

python benchmarks/own_rules.py [EPOCHS [THREADS]]
"""

import sys
import time
from dataclasses import dataclass

import torch

from simlab.dislex import Life, Model, load_lexicon, naming, train, train_many


@dataclass(frozen=True)
class Step:
    def move(self, weights, word, activation, rate):
        return weights + rate * activation * (word - weights)


@dataclass(frozen=True)
class Oja:
    def connect(self, weights, source, target, rate):
        step = rate * source
        return weights * (1 - step * source) + step * target


epochs = int(sys.argv[1]) if sys.argv[1:] else Life.epochs
if sys.argv[2:]:
    torch.set_num_threads(int(sys.argv[2]))
lexicon, model = load_lexicon(), Model(map_rule=Step(), pathway_rule=Oja())
train(lexicon, Life(epochs=1), model)  # imports and compiled kernels
lives = [Life(epochs=epochs, instance=instance) for instance in range(5)]
start, cpu = time.perf_counter(), time.process_time()
speakers = [each for batch in train_many(lexicon, lives, model, device="cpu") for each in batch]
wall, cpu = time.perf_counter() - start, time.process_time() - cpu
named = torch.stack([naming(each) for each in speakers]).double().mean()
print(f"{torch.get_num_threads()} threads: {wall:.1f} s ({cpu:.1f} s of CPU); naming {named:.1%}")
