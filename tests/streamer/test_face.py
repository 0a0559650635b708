import itertools

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from streamer import Delivery, Rejected, Shed
from streamer.detectors import FACE_FILE
from streamer.face.blazeface import one_tile
from streamer.face.pictures import pictures
from streamer.face.track import FaceState, FaceTrack
from streamer.runtime import open_session
from tests.calls import chunks, finals, frames, in_order, portrait, recording, run, says

WORDS = says("Hi, I'm calling about the engineer.", "customer", start=6, end=9)
SUBSETS = [s for n in (1, 2, 3) for s in itertools.combinations(("text", "audio", "video"), n)]


@pytest.mark.parametrize("subset", SUBSETS, ids="+".join)
def test_every_subset_of_the_modalities_gives_a_final(new_engine, subset):
    streams = {"text": [WORDS], "audio": chunks(800, until=11), "video": frames(6, 9)}
    (result,) = finals(run(new_engine(), in_order(*(streams[name] for name in subset))))
    assert tuple(result.modalities) == subset
    assert None not in (result.emotion, result.sentiment, result.frustration)
    assert (result.valence is not None) == ("text" in subset)


def test_a_frame_without_a_face_is_not_used(new_engine):
    noise = np.random.default_rng(0).integers(0, 255, (360, 640, 3), np.uint8)
    (result,) = run(new_engine(), [*frames(6, 9, noise), WORDS])
    assert list(result.modalities) == ["text"]


@pytest.mark.parametrize("shape", [(720, 1280), (1280, 720)])
def test_a_small_face_is_found_once_anywhere_in_a_wide_frame(detectors, shape):
    face = cv2.resize(portrait(), (400, 400))
    for shift in (0, 300, 440, 880):
        top, left = (160, shift) if shape[0] < shape[1] else (shift, 160)
        picture = np.full((*shape, 3), 90, np.uint8)
        picture[top : top + 400, left : left + 400] = face
        (found,) = detectors.face.faces(picture)
        assert (found.x - left, found.y - top) == pytest.approx((192, 165), abs=25)


def test_our_graph_gives_what_blazefaces_own_gives(detectors):
    path = detectors.folder / FACE_FILE
    tile = cv2.dnn.blobFromImage(portrait(), 1 / 127.5, (128, 128), (127.5,) * 3, swapRB=True)
    published = cv2.dnn.readNetFromTFLite(str(path))
    published.setInput(tile)
    theirs = published.forward(["regressors", "classificators"])
    ours = open_session(one_tile(path)).run(None, {"tile": tile})
    assert theirs[1].max() > 1
    for got, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(got, expected, rtol=1e-3, atol=1e-2)


def test_a_large_frame_is_decoded_at_half_size_and_gives_the_same_face(detectors):
    picture = np.full((720, 1280, 3), 90, np.uint8)
    picture[160:560, 300:700] = cv2.resize(portrait(), (400, 400))
    ((_, halved),) = pictures(frames(0, 0.1, picture)[0])
    assert halved.shape == (360, 640, 3)
    (whole,), (found,) = detectors.face.faces(picture), detectors.face.faces(halved)
    assert np.corrcoef(whole.crop.ravel(), found.crop.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("speaker", [0, 1])
def test_the_face_whose_mouth_moves_is_the_speakers(detectors, speaker):
    people = [portrait(), portrait()[:, ::-1]]
    track = FaceTrack(FaceState(), detectors.face)
    for step in range(6):
        talking = portrait().copy()
        cv2.ellipse(talking, (134, 148), (16, 2 + 9 * (step % 2)), 0, 0, 360, (20, 20, 40), -1)
        people[speaker] = talking[:, ::-1] if speaker else talking
        track.add(step / 3, np.hstack(people))
    mouths = track.between(0, 2)[:, 34:42, 18:30].mean(axis=(1, 2))
    assert np.abs(np.diff(mouths)).min() > 10


def scene(left):
    picture = np.full((360, 720, 3), 90, np.uint8)
    picture[40:320, left : left + 280] = portrait()
    return picture


def test_a_face_is_followed_as_it_drifts_and_found_again_after_a_cut(detectors):
    track, places = FaceTrack(FaceState(), detectors.face), [20, 26, 32, 420, 416]
    for step, left in enumerate(places):
        assert track.add(step / 3, scene(left))
    assert list(track.state.followed) == [1 / 3, 2 / 3, 4 / 3]
    for crop, left in zip(track.between(0, 2), places, strict=True):
        (detected,) = detectors.face.faces(scene(left))
        assert np.corrcoef(crop.ravel(), detected.crop.ravel())[0, 1] > 0.85
    assert not track.add(5 / 3, np.full((90, 120, 3), 90, np.uint8))  # the camera is covered


def test_a_second_person_is_seen_within_two_seconds(detectors):
    track, both = FaceTrack(FaceState(), detectors.face), scene(20)
    both[40:320, 420:700] = portrait()
    for step in range(8):
        track.add(step / 3, both if step else scene(20))
    assert len(track.state.followed[7 / 3]) == 2


def test_a_clip_is_read_like_frames(new_engine):
    clip = replace(frames(6, 7)[0], encoding="mp4", data=recording("mp4", seconds_of_video=3))
    (result,) = finals(run(new_engine(), [clip, WORDS]))
    assert list(result.modalities) == ["text", "video"]


UNKNOWN_CODEC = recording("mp4", None, 0.5).replace(b"mp4v", b"zzzz").replace(b"esds", b"free")
HUGE = cv2.imencode(".png", np.zeros((5000, 5000), np.uint8))[1].tobytes()


@pytest.mark.parametrize(
    ("encoding", "data"),
    [
        ("jpeg", b"nonsense"),
        ("png", b""),
        ("mp4", b"\0" * 99),
        ("png", HUGE),
        ("mp4", UNKNOWN_CODEC),
    ],
    ids=["jpeg", "empty", "mp4", "huge", "codec"],
)
def test_an_undecodable_chunk_is_rejected_and_the_call_goes_on(new_engine, encoding, data):
    bad = Delivery(replace(frames(6, 7)[0], encoding=encoding, data=data), source="here")
    rejection, *rest = run(new_engine(), [bad, *frames(6, 9), WORDS])
    assert isinstance(rejection, Rejected)
    assert (rejection.source, rejection.reason[:15]) == ("here", "the video chunk")
    assert "video" in finals(rest)[0].modalities


def test_an_agents_face_is_skipped(new_engine):
    (result,) = run(new_engine(), [*frames(6, 9, speaker="agent"), replace(WORDS, speaker="agent")])
    assert (list(result.modalities), result.skipped) == (["text"], {"video": "agent"})


def test_shed_video_is_named_in_the_result(new_engine):
    (result,) = run(new_engine(), (Delivery(e, shed=Shed.VIDEO) for e in [*frames(6, 9), WORDS]))
    assert (list(result.modalities), result.skipped) == (["text"], {"video": "overload"})
