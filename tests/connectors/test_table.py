import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.files import Source
from connectors.files.times import seconds
from streamer import Delivery, InvalidEvent, Rejected, Transcript

CLEAN = 'speaker,start,end,text\nagent,1.5,3,"Hello, café here"\nAnn,62.25,64,£5 extra\n'
TURNS = [("agent", 1.5, 3, "Hello, café here"), ("Ann", 62.25, 64, "£5 extra")]


def read(folder, content, encoding="utf-8"):
    path = folder / "call.csv"
    path.write_bytes(content.encode(encoding))
    items = list(Source(path, "call").items())
    events = [i.event for i in items if isinstance(i, Delivery) and isinstance(i.event, Transcript)]
    faults = [
        f"{i.source.removeprefix(str(path))} {i.reason}" for i in items if isinstance(i, Rejected)
    ]
    return [(e.speaker, e.start, e.end, e.text) for e in events], faults


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Call export\n,,,\n\n" + CLEAN.replace("\nAnn", "\n,,,\n\nAnn"),
        "sep=;\nSPEAKER;Start Time;End Time;Text\n"
        "agent;1,5;3;Hello, café here\nAnn;62,25;64;£5 extra",
        "Utterance\tSpeaker\tstart_ms\tend_ms\n"
        "Hello, café here\tagent\t1500\t3000\n£5 extra\tAnn\t62250\t64000",
        "speaker, start, duration, text,\n"
        ' agent , 0:01.5, 1.5, "Hello, café here" ,\nAnn,"00:01:02,250",1.75s,£5 extra,',
    ],
)
def test_each_way_of_saving_gives_the_clean_result(tmp_path, content):
    assert read(tmp_path, content) == (TURNS, [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_each_of_excels_encodings_gives_the_clean_result(tmp_path, encoding):
    assert read(tmp_path, CLEAN, encoding) == (TURNS, [])


def test_any_script_is_read_and_a_speakers_case_does_not_split_them(tmp_path):
    turns, _ = read(tmp_path, "speaker,text\nAnn," + "咯扩懊燎" * 9 + "\nANN,Hi")
    assert [(turn[0], turn[3]) for turn in turns] == [("Ann", "咯扩懊燎" * 9), ("Ann", "Hi")]


def test_a_bad_row_is_named_and_the_rest_are_kept(tmp_path):
    turns, faults = read(
        tmp_path, CLEAN + "Ann,soon,,Hi\n,1,2,Hi\nAnn,1,2,Yes, well\nAnn,70,71,Bye\n"
    )
    assert turns == [*TURNS, ("Ann", 70, 71, "Bye")]
    assert [fault[:27] for fault in faults] == [
        ":4 start is not a time; wri",
        ":5 the row has no speaker",
        ":6 the row has more cells t",
    ]


def test_a_row_without_an_id_is_not_taken_for_another(tmp_path):
    (tmp_path / "t.csv").write_text("utterance_id,speaker,text\n2,Ann,first\n,Ann,second")
    first, second, _ = Source(tmp_path / "t.csv", "call").items()
    assert first.event.utterance_id != second.event.utterance_id


def test_a_stray_quote_swallows_no_row(tmp_path):
    turns, _ = read(
        tmp_path, 'speaker,text\nAnn,"Soon you said\nBob,"Soon" is vague\nAnn,"Yes, it is"\n'
    )
    assert [turn[3] for turn in turns] == ['"Soon you said', '"Soon" is vague', "Yes, it is"]


def test_a_missing_header_says_what_to_add(tmp_path):
    assert "speaker,start,end,text" in read(tmp_path, "Ann,Hello\n")[1][0]


def test_dates_count_from_the_first_row(tmp_path):
    turns, _ = read(
        tmp_path, "time,speaker,text\n2026-03-01 23:59:58,A,Hi\n2026-03-02T00:00:03,B,Hi"
    )
    assert [turn[1] for turn in turns] == [0, 5]


cells = st.text(st.sampled_from('ab ,;"\n\té日'), min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("speaker", "text"), *rows])
    turns, faults = read(tmp_path_factory.mktemp("table"), file.getvalue())
    assert ([(turn[0], turn[3]) for turn in turns], faults) == (rows, [])


@given(st.integers(0, 10**8))
def test_every_spelling_of_a_time_agrees(milliseconds):
    whole, ms = divmod(milliseconds, 1000)
    h, m, s = whole // 3600, whole // 60 % 60, whole % 60
    spellings = [
        f"{whole}.{ms:03}",
        f"{whole:,}.{ms:03}",
        f"{h}:{m}:{s}.{ms:03}",
        f"[{h:02}:{m:02}:{s:02},{ms:03}]",
        f"{whole // 60}:{s:02}.{ms:03}",
        f"{h}h {m}m {s}.{ms:03}s",
        f"{milliseconds} ms",
    ]
    assert [seconds(text)[0] for text in spellings] == pytest.approx([milliseconds / 1000] * 7)


@given(st.text("0123456789:.,-e hmsapT", max_size=12))
def test_any_cell_is_a_time_or_a_clear_error(cell):
    try:
        assert isinstance(seconds(cell)[0], int | float)
    except InvalidEvent as error:
        assert "not a time" in str(error)
