"""The CUDA kernels against the CPU's: on a GPU where there is one, and under Numba's simulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from simlab.dislex import lesion, naming, train_many, treat
from simlab.dislex.engine import launch
from simlab.dislex.training import resources
from simlab.errors import UserError
from tests.dislex.reference import SMALL, few_words, short_life, small_speaker

CPU = torch.device("cpu")


def assert_alike(ours, theirs):
    for layer in range(3):
        assert torch.equal(ours.maps[layer].winners().cpu(), theirs.maps[layer].winners())
        assert torch.allclose(ours.access(layer).cpu(), theirs.access(layer))
    parts = ([*each.maps.values(), *each.pathways.values()] for each in (ours, theirs))
    for part, other in zip(*parts, strict=True):
        assert torch.allclose(part.weights.cpu(), other.weights, atol=1e-5)


def compare_under_the_simulator():
    from simlab.dislex.engine import cuda

    torch.set_num_threads(1)
    on_cpu, launched = resources.trial_population(CPU), set()

    def simulate(name, *arguments):
        launched.add(name)
        arrays = [each.numpy() if torch.is_tensor(each) else each for each in arguments]
        cuda.run(name, len(arrays[0]), arrays)

    cuda.TEAM = 3  # each is a Python thread
    for module in list(sys.modules.values()):
        if module and vars(module).get("launch") is launch.launch and module is not launch:
            module.launch = simulate
    launch.launch = simulate
    simulated = resources.trial_population(CPU)
    for ours, theirs in zip(simulated.members(), on_cpu.members(), strict=True):
        assert_alike(ours, theirs)
    # The trial that a run makes of a GPU is thus one that sound kernels pass.
    resources.trial_population = lambda device: on_cpu if device == CPU else simulated
    assert resources.gpu_fault(torch.device("cuda")) is None
    assert launched == {"fill_uniform", "draw_words", "adapt_map", "adapt_pathway", "fade"}


def test_the_cuda_kernels_agree_with_the_cpu_under_the_simulator():
    code = f"from {__name__} import compare_under_the_simulator as compare; compare()"
    done = subprocess.run(
        [sys.executable, "-W", "ignore:overflow", "-c", code],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"},
        cwd=Path(__file__).parents[3],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("fault", ["did not learn as on the CPU", "failed .RuntimeError: no PTX"])
def test_a_gpu_that_fails_its_trial_is_not_trusted(monkeypatch, fault):
    def trial(device, sound=resources.trial_population):
        population = sound(CPU)
        if device != CPU and fault.startswith("failed"):
            raise RuntimeError("no PTX")
        if device != CPU:
            population.l1_to_l2.strengths[1, 3, 4] += 0.01
        return population

    monkeypatch.setattr(resources, "find_spec", lambda name: name)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(resources, "trial_population", trial)
    monkeypatch.setattr(resources, "gpu_fault", resources.gpu_fault.__wrapped__)
    with pytest.warns(UserWarning, match=fault):
        assert resources.speaker_device("auto", 320) == CPU
    with pytest.raises(UserError, match=f"device=cuda: .*{fault}"):
        resources.speaker_device("cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_without_a_gpu_cuda_says_so():
    with pytest.raises(UserError, match="no CUDA GPU"):
        next(train_many(few_words(), [short_life()], SMALL, device="cuda"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_trains_lesions_and_treats_as_the_cpu_does():
    lives = [short_life(epochs=50), short_life(), short_life(instance=1)]
    *_, (ours, _) = train_many(few_words(), lives, SMALL, device="cuda")
    assert ours.device.type == "cuda"
    assert_alike(ours, small_speaker())
    for kind in (("production", "noise"), ("semantic_map", "focal"), ("production", "diffuse")):
        on_gpu, on_cpu = (lesion(each, *kind, 0.4) for each in (ours, small_speaker()))
        assert torch.equal(naming(on_gpu), naming(on_cpu))
        assert_alike(*(treat(each, ["es", "en"]).speaker for each in (on_gpu, on_cpu)))
