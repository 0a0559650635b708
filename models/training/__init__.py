"""One trainer for every recipe. `run.train` is the way in."""
