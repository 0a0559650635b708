"""One trainer for every recipe. `run.Training` is the way in."""
