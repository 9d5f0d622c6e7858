"""The page in Chromium: how soon it is ready, shows a large table, and gives a report.

python benchmarks/page.py
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect, sync_playwright

SIMLAB = [sys.executable, "-m", "simlab"]
expect.set_options(timeout=120_000)


def say(what, start):
    print(f"{what:<52}{time.perf_counter() - start:6.2f} s", flush=True)


def answers(people, items=50):
    random = np.random.default_rng(0)
    logits = random.normal(size=(people, 1)) - random.normal(size=items)
    correct = (random.logistic(size=logits.shape) < logits).astype(int)
    wide = pd.DataFrame(correct).add_prefix("p", axis=0).add_prefix("word")
    return wide.rename_axis("person").reset_index().melt("person", None, "item", "correct")


def measure(page, folder):
    page.get_by_role("button", name="How hard is each").click()
    expect(page.get_by_role("status")).to_contain_text("Ready")
    answers(2000).to_csv(folder / "answers.csv", index=False)
    start = time.perf_counter()
    page.get_by_label("Drop files here").first.set_input_files(folder / "answers.csv")
    page.get_by_role("cell", name="word0").first.wait_for()
    say("100,000 rows are uploaded, read and shown", start)

    start = time.perf_counter()
    page.get_by_role("button", name="Run").click()
    page.frame_locator("iframe").locator(".finding").wait_for()
    say("from Run to the report", start)
    start = time.perf_counter()
    command = [*SIMLAB, "experiment=rasch_fit", "responses=answers.csv"]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    say("the same command, from a terminal", start)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        launch = time.perf_counter()
        words = [*SIMLAB, "app", "--no-browser"]
        with subprocess.Popen(words, cwd=scratch, stdout=subprocess.PIPE, text=True) as server:
            try:
                tab.goto(server.stdout.readline().strip())
                tab.get_by_role("button").first.wait_for()
                say("from the command to the first screen", launch)
                measure(tab, Path(scratch))
            finally:
                server.terminate()
