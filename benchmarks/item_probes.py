"""The cohort's mixed model of a table of item probes, beside lme4's glmer on the same model.

python benchmarks/item_probes.py PROBES.csv [ANSWERS.csv]

It needs Rscript with lme4 on the path. With a second file, it stores glmer's estimates there.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from simlab.dislex.probes.design import series_of
from simlab.dislex.probes.item_model import fit_items, model_rows
from simlab.dislex.probes.reading import read_probe_table
from simlab.tables import Keys

GLMER = """
rows <- read.csv("rows.csv"); X <- as.matrix(read.csv("design.csv"))
seconds <- system.time(fit <- lme4::glmer(
    correct ~ 0 + X + (1 | patient:session) + (1 | probe) + (1 | series:item) + (1 | patient)
        + (0 + time | patient) + (1 | series) + (0 + treated | series),
    transform(rows, session = factor(session), series = factor(series), item = factor(item)),
    binomial, control = lme4::glmerControl("bobyqa", calc.derivs = FALSE)))[["user.self"]]
random <- as.data.frame(lme4::VarCorr(fit))
group <- chartr(".", ":", sub("[.]1$", "", random$grp))
term <- ifelse(random$var1 == "(Intercept)", group, paste(random$var1, "|", group))
write.csv(data.frame(
    term = c(readLines("terms.txt"), paste0("sd(", term, ")"), "log likelihood", "seconds"),
    estimate = c(lme4::fixef(fit), random$sdcor, logLik(fit), seconds),
    se = c(sqrt(diag(as.matrix(vcov(fit)))), rep(NA, nrow(random) + 2))
), "glmer.csv", row.names = FALSE)
"""

probes, answers, _ = read_probe_table(sys.argv[1], Keys())
rows = model_rows(series_of(probes.assign(role=probes["set"]), regression=False), answers)
start = time.process_time()
model = fit_items(rows)
seconds = time.process_time() - start
with tempfile.TemporaryDirectory() as folder:
    rows.to_csv(Path(folder, "rows.csv"), index=False)
    model.design.to_csv(Path(folder, "design.csv"), index=False)
    Path(folder, "terms.txt").write_text("\n".join(model.design.columns) + "\n")
    subprocess.run(["Rscript", "-e", GLMER], cwd=folder, check=True)
    peer = pd.read_csv(Path(folder, "glmer.csv"), index_col="term")
if len(sys.argv) > 2:
    peer.drop("seconds").round(5).to_csv(sys.argv[2])
both = model.coefficients().join(peer.add_suffix("_glmer"), on="term")
print(both.round(3).to_string(index=False))
print(f"Largest difference {np.abs(both.estimate - both.estimate_glmer).max():.4f}")
print(f"Log likelihood {model.fit.log_likelihood:.3f}, and {peer.estimate['log likelihood']:.3f}")
print(f"{len(rows):,} answers: {seconds:.2f} CPU seconds, and glmer {peer.estimate['seconds']:.1f}")
