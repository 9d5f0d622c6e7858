"""Reference speakers a second on a GPU and on all cores of its host, and whether they agree.

python benchmarks/gpu.py
"""

import os
import time

import torch

from simlab.dislex import Life, lesion, load_lexicon, naming, train, train_many, treat

lexicon = load_lexicon()
cores = len(os.sched_getaffinity(0))
torch.set_num_threads(cores)


def rate(device, count):
    start = time.perf_counter()
    for _ in train_many(
        lexicon, [Life(instance=i) for i in range(count)], device=device, transient=True
    ):
        torch.cuda.synchronize()
    return count / (time.perf_counter() - start)


on_cpu, on_gpu = (train(lexicon, device=device) for device in ("cpu", "cuda"))
maps = [(on_cpu.maps[layer], on_gpu.maps[layer]) for layer in range(3)]
parts = maps + [(on_cpu.pathways[route], on_gpu.pathways[route]) for route in on_cpu.pathways]
print("same winners:", all(torch.equal(a.winners(), b.winners().cpu()) for a, b in maps))
print(
    "largest gap in weights:",
    max(float((a.weights - b.weights.cpu()).abs().max()) for a, b in parts),
)
print("same naming:", torch.equal(naming(on_cpu), naming(on_gpu)))
treated = [treat(lesion(each, strength=0.5), ["es"] * 10).named for each in (on_cpu, on_gpu)]
print("responses that differ under lesion and treatment:", int((treated[0] != treated[1]).sum()))

cpu = max(rate("cpu", 8 * cores) for _ in range(2))
gpu = max(rate("cuda", 792) for _ in range(2))
print(f"{cores} cores: {cpu:.1f} speakers/s")
print(f"{torch.cuda.get_device_name()}: {gpu:.1f} speakers/s, {gpu / cpu:.1f} times as many")
print(
    f"five speakers: {5 / rate('cpu', 5):.1f} s on the CPU, {5 / rate('cuda', 5):.1f} s on the GPU"
)
