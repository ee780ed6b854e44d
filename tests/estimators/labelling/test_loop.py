"""The loop loses no label, whatever a person and a spreadsheet do to the files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hybrid
from hybrid.models import GaussianModel

STARTS = ["=1+1 ", "+44 ", "- ", "@you ", "'tis ", '"a;b",\n', "é ", ""]
TEXTS = pd.Series(
    [f"{STARTS[n // 8]}{['rain wind', 'goal team'][n % 2]} {n}" for n in range(64)], name="text"
)
TRUTH = pd.Series(["None", "-severe"] * 32)
NONE = np.array([], int)


class Stub(hybrid.HybridModelClassifier):
    """Reads a text as two numbers, so that a round takes a moment."""

    def _open(self, X, reset):
        return np.array([[50.0 * ("goal" in text), int(text.split()[-1])] for text in X])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(texts=TEXTS, y=None):
    return hybrid.LabellingLoop(Stub(GaussianModel, alpha=0, random_state=0), texts, y)


def read(name="labels.csv"):
    return pd.read_csv(name, sep=None, engine="python", na_filter=False, encoding="utf-8-sig")


def save(sheet):
    sheet.to_csv("labels.csv", sep=";", index=False, lineterminator="\r\n")


def fill_in(skipped=()):
    sheet = read().sort_values("text")
    save(sheet.assign(label=["" if row in skipped else TRUTH[row] for row in sheet["row"]]))


@pytest.fixture
def loop():
    start().next_batch(12)
    fill_in()
    return start()


def test_sorting_the_examples_in_place_moves_no_label(loop):
    texts = TEXTS.tolist()
    again = start(texts)
    texts.sort()
    again.finish()
    assert (
        read("predictions.csv")["predicted"].tolist()
        == TRUTH.replace("-severe", "'-severe").tolist()
    )


def test_every_typed_label_reaches_the_predictions(loop, capsys):
    save(read().assign(note="007"))
    loop.next_batch(12)
    assert "Labels so far: 12. Classes: 2.\nAccuracy" in capsys.readouterr().out
    assert Path("labels.csv").read_text("utf-8-sig").count('007"\n') == 12
    fill_in()
    assessment = loop.finish()
    assert sorted(assessment.predictions["position"]) == sorted(loop.sample)
    assert set(read().query("chosen == 'at random'")["row"]) <= set(loop.sample)

    saved = read("predictions.csv").set_index("row")
    assert set(saved.index[saved["label"] != ""]) == set(read()["row"])
    assert saved["predicted"].str.lstrip("'").tolist() == TRUTH.tolist()
    assert not saved["text"].str.match("[-=+@]").any()


def test_a_second_run_before_labelling_changes_nothing(capsys):
    start().next_batch(12)
    before = Path("labels.csv").read_bytes()
    start().next_batch(12)
    assert Path("labels.csv").read_bytes() == before
    assert "Batch 1 in labels.csv has no label yet" in capsys.readouterr().out


def test_a_skipped_row_never_comes_back_and_the_examples_run_out(capsys):
    for _ in range(4):
        start().next_batch(25)
        fill_in(skipped=range(0, 64, 3))
    assert sorted(read()["row"]) == [*range(64)]
    printed = capsys.readouterr().out
    assert "with no label, so the figures leave out" in printed
    assert "No example is left" in printed


def test_a_deleted_batch_does_no_harm(loop):
    loop.next_batch(8)
    fill_in()
    save(read().query("batch == 2"))
    loop.next_batch(8)
    assert read()["batch"].value_counts().to_dict() == {2: 8, 3: 8}
    assert loop.labels.count() == 8


def test_a_label_in_the_users_own_file_wins_and_is_reported(loop):
    row = read()["row"][0]
    own = pd.Series({row: "mild"}).reindex(TEXTS.index)
    with pytest.warns(UserWarning, match=rf"rows \[{row}\]"):
        labels = start(y=own).labels
    assert labels[row] == "mild"
    assert labels.count() == 12


def test_the_sample_does_not_depend_on_what_was_labelled_before():
    start().next_batch(40, random_share=1)
    order = read()["row"]
    Path("labels.csv").unlink()
    loop = start(y=TRUTH.where(TRUTH == "None"))
    loop.next_batch(10, random_share=1)
    fill_in()
    assert set(loop.sample) == set(order[: len(loop.sample)])
    assert set(TRUTH[loop.sample]) == set(TRUTH)


def test_the_picks_do_not_see_the_samples_labels(loop, monkeypatch):
    seen = []
    monkeypatch.setattr(Stub, "next_to_label", lambda _, X, y, n, exclude: seen.append(y) or NONE)
    loop.next_batch(8)
    picked = read().query("chosen == 'picked'")["row"]
    assert set(np.flatnonzero(pd.notna(seen[0]))) == set(picked)


def test_labels_follow_their_examples_when_the_file_is_sorted_and_grows(loop):
    expected = dict(zip(TEXTS, loop.labels, strict=True))
    texts = pd.Series(["goal 99", *sorted(TEXTS)], name="text")
    assert start(texts).labels.tolist() == [expected.get(text) for text in texts]


def test_an_edited_example_is_refused_until_its_line_is_told_to_go_by_row(loop):
    sheet = read()
    edited = TEXTS.mask(TEXTS.index == sheet["row"][0], "rain 99")
    with pytest.raises(ValueError, match=r"lines \[2\] of labels.csv match no example"):
        start(edited).next_batch()
    save(sheet.assign(id=["", *sheet["id"][1:]]))
    assert start(edited).labels.dropna().to_dict() == TRUTH[sheet["row"]].to_dict()


def test_a_column_that_was_sorted_alone_is_refused(loop):
    save(read().assign(text=read()["text"].to_numpy()[::-1]))
    with pytest.raises(ValueError, match="sorted alone"):
        loop.finish()


def test_labels_saved_while_a_batch_is_being_picked_are_kept(loop, monkeypatch):
    def pick_while_a_person_types(*_, **__):
        save(read().assign(label="late"))
        return NONE

    monkeypatch.setattr(Stub, "next_to_label", pick_while_a_person_types)
    loop.next_batch(8)
    assert read()["label"].tolist() == ["late"] * 12 + [""] * 2


def test_the_users_own_file_is_never_written(loop):
    Path("messages.csv").write_text("text,label\nhello,\n")
    with pytest.raises(FileExistsError):
        loop.finish("messages.csv")
    with pytest.raises(ValueError, match="no header"):
        hybrid.LabellingLoop(loop.classifier, TEXTS, sheet="messages.csv").next_batch()
    assert Path("messages.csv").read_text() == "text,label\nhello,\n"


def test_a_table_with_numbered_classes_and_a_column_named_id_goes_round():
    classes = np.arange(40) % 2
    mass = 20 * classes + np.random.default_rng(0).normal(size=40)
    table = pd.DataFrame({"mass": mass, "ID": np.array(["a", "b"])[classes]}, np.arange(40) + 2)
    own = np.where(np.arange(40) < 2, classes, np.nan)
    loop = hybrid.LabellingLoop(hybrid.HybridClassifier(random_state=0), table, own)
    loop.next_batch(8)
    sheet = read()
    sheet = sheet.assign(label=classes[sheet["row"] - 2]).round(2)
    sheet.to_csv("labels.csv", sep=";", decimal=",", index=False)
    loop.finish()
    assert loop.labels.count() == 10
    assert read("predictions.csv")["predicted"].tolist() == classes.tolist()
