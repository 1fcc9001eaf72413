"""R's ranger, where Rscript is on the PATH."""

import os
import shutil
import subprocess

_PROGRAM = """
table <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
table$decile_score <- table$race <- NULL
fit <- function() ranger::ranger(two_year_recid ~ ., table, num.trees = 500, probability = TRUE,
                                 num.threads = as.integer(commandArgs(TRUE)[2]))
invisible(fit())
cat(system.time(model <- fit())[["elapsed"]], model$prediction.error)
"""


def available():
    return shutil.which("Rscript") is not None


def forest(compas_path):
    """The seconds that R gives for the fit, and its out-of-bag Brier score."""
    command = ["Rscript", "-e", _PROGRAM, str(compas_path), str(os.cpu_count())]
    return tuple(map(float, subprocess.check_output(command, text=True).split()))
