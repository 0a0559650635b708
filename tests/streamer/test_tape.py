import numpy as np
import pytest

from streamer.voice.tape import Tape


@pytest.mark.parametrize("seed", range(5))
def test_a_tape_reads_as_one_array_would(seed):
    random, start = np.random.default_rng(seed), 12_345
    tape, whole = Tape(start), np.zeros(start, np.int16)
    for _ in range(60):
        samples = random.integers(1, 999, random.integers(20_000), np.int16)
        tape.append(samples)
        end = max(tape.first, tape.end + int(random.integers(-9000, 9000)))
        tape.move_end(end)
        whole = np.concatenate([whole, samples, np.zeros(9000, np.int16)])[:end]
        tape.forget(before := end - int(random.integers(40_000)))
        whole[: max(0, before)] = 0
        first, stop = sorted(random.integers(max(0, end - 50_000), end + 1, 2).tolist())
        assert np.array_equal(tape.between(first, stop), whole[first:stop])
