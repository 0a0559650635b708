import struct

import numpy as np
import pytest

from connectors import embedded
from connectors.demo import RECORDING, TRANSCRIPT
from connectors.files import Source
from connectors.files.cast import Cast
from streamer import Rejected, media
from tests.calls import finals, of_turns, recording, turns, voice, whole

SPEECH = voice()[5 * 8000 : 10 * 8000]


@pytest.fixture
def analyse(new_engine):
    def results(path, transcript=None, channels=(), agents=()):
        items = Source(path, "call", transcript, Cast(channels, agents)).items()
        batches = embedded.replayed(new_engine(provisional=False), items)
        return of_turns(result for batch in batches for result in batch)

    return results


def summary(results):
    return [(r.speaker, "+".join(r.modalities)) for r in results]


def test_stereo_is_customer_left_unless_told(analyse):
    usual, swapped = analyse(RECORDING), analyse(RECORDING, channels=("agent", "Bob"))
    assert set(summary(usual)) == {("customer", "audio")}
    assert set(summary(swapped)) == {("Bob", "audio")}
    assert [r.start for r in analyse(RECORDING, agents=("left",))] == [r.start for r in swapped]
    assert swapped[0].start < 2 < 5 < usual[0].start


def test_long_chunks_are_only_for_a_lone_voice_and_change_no_result(new_engine, tmp_path):
    lone, filmed = tmp_path / "lone.wav", tmp_path / "filmed.mp4"
    lone.write_bytes(recording("wav", [voice()[: 25 * 8000]]))
    filmed.write_bytes(recording("mp4", [SPEECH], 3, codec="aac"))
    for path in (lone, filmed, RECORDING):
        fine, coarse = (list(Source(path, "call").items(coarse)) for coarse in (False, True))
        assert (len(coarse) < len(fine)) == (path == lone)
        engines = (new_engine(provisional=False, transcript_wait_s=0) for _ in range(2))
        assert whole(next(engines), coarse) == whole(next(engines), fine) != []


@pytest.mark.parametrize(
    ("name", "codec", "channels"),
    [
        ("wav", "pcm_alaw", 1),
        ("wav", "pcm_s16le", 2),
        ("flac", "flac", 6),
        ("mp3", "mp3", 2),
        ("ogg", "libopus", 1),
    ],
)
def test_one_voice_on_any_number_of_channels_is_one_speaker(
    analyse, tmp_path, name, codec, channels
):
    path = tmp_path / f"call.{name}"
    path.write_bytes(recording(name, [SPEECH] * channels, codec=codec, rate=48000))
    (result,) = analyse(path)
    assert (result.speaker, result.start) == (
        "speaker",
        pytest.approx(turns()[1].start - 5, abs=0.2),
    )


def test_a_gsm_wav_is_read_from_start_to_end(tmp_path):
    # Microsoft's packing: 65 bytes for 320 samples. Any bits are a valid frame.
    frames = np.random.default_rng(0).bytes(65 * 75)
    described = struct.pack("<HHIIHHHH", 0x31, 1, 8000, 1625, 65, 0, 2, 320)
    parts = [(b"fmt ", described), (b"fact", struct.pack("<I", 24000)), (b"data", frames)]
    body = b"WAVE" + b"".join(name + struct.pack("<I", len(part)) + part for name, part in parts)
    (tmp_path / "call.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    *sound, _end = (item.event for item in Source(tmp_path / "call.wav", "call").items())
    assert sum(len(chunk.data) / 2 / chunk.sample_rate for chunk in sound) == 3


def test_a_video_gives_voice_and_face_or_the_face_alone(analyse, tmp_path):
    for sound, used in (([SPEECH], "audio+video"), (None, "video")):
        (tmp_path / "call.mp4").write_bytes(recording("mp4", sound, 3, codec="aac"))
        assert summary(analyse(tmp_path / "call.mp4")) == [("speaker", used)]


def test_named_speakers_find_their_own_channels(analyse, tmp_path):
    named = tmp_path / "named.csv"
    named.write_text(TRANSCRIPT.read_text().replace("agent,", "Bob,").replace("customer,", "Ann,"))
    by_name, by_role = analyse(RECORDING, named), analyse(RECORDING, TRANSCRIPT)
    assert [(r.role, r.emotions) for r in by_name] == [(r.role, r.emotions) for r in by_role]
    assert set(summary(by_name)) == {("Ann", "text+audio"), ("Bob", "text")}


def test_turns_with_no_speaker_go_to_the_channel_that_sounds(analyse, tmp_path):
    cues = (f"{turn.start} --> {turn.end}\n{turn.text}\n\n" for turn in turns())
    (tmp_path / "call.srt").write_text("".join(cues))
    assert analyse(RECORDING, tmp_path / "call.srt") == analyse(RECORDING, TRANSCRIPT)


def test_a_mono_call_is_shared_out_by_its_transcript(analyse, tmp_path):
    with media.opened(RECORDING) as file:
        mixed = np.concatenate([sound.mono() for sound in media.sounds(file)])
    (tmp_path / "mono.wav").write_bytes(recording("wav", [mixed]))
    results = analyse(tmp_path / "mono.wav", TRANSCRIPT)
    assert summary(results) == summary(analyse(RECORDING, TRANSCRIPT))
    assert results[0].skipped == {"audio": "agent"}


def test_a_cut_off_recording_keeps_every_transcript_turn(analyse, tmp_path):
    (tmp_path / "cut.wav").write_bytes(RECORDING.read_bytes()[:200_001])
    assert len(finals(analyse(tmp_path / "cut.wav", TRANSCRIPT))) == 9


def test_a_very_long_row_is_one_turn(analyse, tmp_path):
    (tmp_path / "t.csv").write_text("speaker,start,end,text\ncustomer,0,48,All of it")
    assert summary(analyse(RECORDING, tmp_path / "t.csv")) == [("customer", "text+audio")]


def test_a_damaged_stretch_is_reported_and_the_rest_is_heard_on_time(analyse, tmp_path):
    data = bytearray(recording("mp4", [voice(), 0 * voice()], codec="aac", rate=16000))
    data[len(data) // 5 : len(data) // 5 + 600] = b"\xff" * 600
    (tmp_path / "call.m4a").write_bytes(data)
    results = analyse(tmp_path / "call.m4a")
    assert [r.reason[:20] for r in results if isinstance(r, Rejected)] == ["it cannot be decoded"]
    assert finals(results)[-1].start == pytest.approx(turns()[-1].start, abs=0.2)


def test_a_file_that_is_not_media_says_what_to_give(analyse, tmp_path):
    (tmp_path / "call.xlsx").write_bytes(b"PK nonsense")
    (result,) = analyse(tmp_path / "call.xlsx")
    assert isinstance(result, Rejected) and ".csv" in result.reason
