import json
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import quantize_dynamic

from streamer import BundleError, Engine, Model, runtime
from streamer.bundle import DEFAULT
from streamer.errors import DeviceError
from streamer.graph_writer import FLOAT, GraphWriter
from streamer.int8 import widened
from streamer.parts import GpuParts
from tests.calls import chunks, frames, in_order, run, turns


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "audio.onnx").write_bytes(b"x"), "audio.onnx does not match"),
        (lambda folder: (folder / "text.onnx").unlink(), "damaged: text.onnx"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged: manifest.json"),
        (lambda folder: (folder / "manifest.json").unlink(), "not a bundle"),
        (lambda folder: edit_manifest(folder, format=2), "format 2.*Upgrade"),
        (lambda folder: edit_manifest(folder, files={"../x.onnx": ""}), "damaged"),
        (lambda folder: edit_manifest(folder, emotions=["calm"]), "does not fit"),
        (lambda folder: edit_manifest(folder, window=5), "does not fit"),
    ],
)
def test_a_damaged_bundle_gets_a_clear_message(tmp_path, damage, message):
    damage(shutil.copytree(DEFAULT, tmp_path / "copy"))
    with pytest.raises(BundleError, match=message):
        Model(tmp_path / "copy")


def test_the_default_bundle_is_under_40_mb():
    assert sum(path.stat().st_size for path in DEFAULT.iterdir()) < 40e6


def test_the_library_works_beside_a_users_models_py_and_loads_nothing_heavy(tmp_path):
    (tmp_path / "models.py").write_text("raise SystemExit('the wrong models')")
    program = (
        "import sys, streamer as s\n"
        "turn = s.Transcript(conversation_id='c', speaker='a', text='Hi')\n"
        "print(s.Engine().process([turn])[0].final,"
        "{'torch', 'aiokafka', 'cv2', 'av'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path).split() == [
        b"True",
        b"set()",
    ]


@pytest.mark.parametrize("part", ["text", "audio"])
def test_widening_leaves_no_integer_product(part):
    path = DEFAULT / f"{part}.onnx"
    stored, wide = (
        [node for node in model.graph.node if re.search("Integer|^(Dynamic)?Quant", node.op_type)]
        for model in (onnx.load(path), widened(path, np.float16))
    )
    assert stored and not wide


def test_a_part_from_before_scales_were_fixed_is_widened_too(tmp_path):
    graph, draw = GraphWriter(), np.random.default_rng(0)
    matrix, x = draw.normal(size=(2, 8, 8)).astype(np.float32)
    graph.op("MatMul", "x", matrix, outputs=["y"], name="product")
    (path := tmp_path / "part.onnx").write_bytes(graph.finished({"x": FLOAT}, ["y"]))
    quantize_dynamic(path, path, per_channel=True, reduce_range=True)
    model = widened(path, np.float32)
    assert {node.op_type for node in model.graph.node} == {"Cast", "MatMul"}
    (y,) = runtime.open_session(model.SerializeToString()).run(None, {"x": x})
    assert y == pytest.approx(x @ matrix, abs=0.15)


def test_a_bundle_from_before_scales_were_fixed_reads_each_turn_alone(tmp_path, monkeypatch):
    edit_manifest(shutil.copytree(DEFAULT, tmp_path / "old"), fixed_scales=False)
    parts, sizes = Model(tmp_path / "old").parts, []
    call = parts._call
    monkeypatch.setattr(parts, "_call", lambda *a: sizes.append(len(a[1][0])) or call(*a))
    parts.encode("text", [np.array([101, 999, 102])] * 3)
    assert sizes == [1, 1, 1]


@pytest.mark.parametrize("provider", [runtime.CPU, runtime.CUDA])
def test_widened_padded_batches_agree_with_int8_alone(new_engine, detectors, provider):
    if provider not in runtime.onnxruntime.get_available_providers():
        pytest.skip("needs a GPU and onnxruntime-gpu")
    batched = Model(device="cuda" if provider == runtime.CUDA else "cpu")
    batched.parts = GpuParts(batched.bundle, provider)
    events = in_order(chunks(8000, until=18), turns(), frames(6, 7.5))
    both = (run(engine, events) for engine in (new_engine(), Engine(batched, detectors=detectors)))
    scores = [
        [list(r.emotions.values()) for r in results if hasattr(r, "emotions")] for results in both
    ]
    gaps = np.abs(np.subtract(*scores)).max(axis=1)
    assert gaps.mean() < 0.03 and gaps.max() < 0.15


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(runtime.onnxruntime, "get_available_providers", lambda: [runtime.CPU])


def test_cuda_fails_loudly_where_auto_takes_the_cpu(no_gpu):
    assert Model(device="auto").parts.provider == runtime.CPU
    with pytest.raises(DeviceError, match="onnxruntime-gpu"):
        Model(device="cuda")


def test_two_builds_of_onnxruntime_are_named_with_the_provider_in_use(no_gpu, monkeypatch, caplog):
    monkeypatch.setattr(runtime.metadata, "distributions", lambda name: [name])
    Model(device="auto")
    assert "using CPUExecutionProvider: onnxruntime has overwritten onnxruntime-gpu" in caplog.text
