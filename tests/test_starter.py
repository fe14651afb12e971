import re
import tomllib

import pytest

from reportgen.config.file import make_config
from reportgen.errors import DataError
from reportgen.starter import starter_config
from reportgen.studies.review.subject.building import subject_from_files
from tests.inputs.samples import classifier, customers, features

TABLE = customers()


def starter(folder, model=None, data=None, target=None):
    return starter_config(
        folder, model=model, data=data, target=target, train=None, trust_pickle=False
    )


def subject_of(text, folder):
    return subject_from_files(make_config(tomllib.loads(text), folder=folder), trust_pickle=False)


def test_the_template_sets_nothing_and_every_line_of_it_can_be_used(tmp_path):
    text = starter(tmp_path)
    assert not any(tomllib.loads(text).values())
    config = make_config(tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", text)))
    assert config.data.test_size == 0.3


def test_the_config_finds_the_files_and_the_target_from_its_own_folder(tmp_path):
    target = 'left "us"\\退会'
    TABLE.drop(columns="id").rename(columns={"churn": target}).to_csv(tmp_path / "a.csv")
    classifier(features(TABLE), TABLE.churn).booster_.save_model(tmp_path / "model.txt")
    (folder := tmp_path / "reviews").mkdir()
    text = starter(folder, tmp_path / "model.txt", tmp_path / "a.csv")
    assert tomllib.loads(text)["data"] == {"path": "../a.csv", "target": target}
    assert subject_of(text, folder).classes == ["No", "Yes"]


def test_a_file_with_no_header_gets_names_to_correct(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", header=False, index=False)
    text = starter(tmp_path, data=tmp_path / "a.csv", target="churn")
    assert subject_of(text.replace("# names =", "names ="), tmp_path).classes == ["No", "Yes"]


def test_a_misspelt_target_is_caught_at_once(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(DataError, match="Did you mean 'churn'"):
        starter(tmp_path, data=tmp_path / "a.csv", target="chrun")


@pytest.mark.parametrize("asked", [None, "cp1252"])
def test_a_legacy_encoding_is_named_unless_it_was_asked_for(asked, tmp_path, caplog):
    rows = "".join(f"{n},{n % 2}\n" for n in range(30))
    (tmp_path / "a.csv").write_bytes(f"Año,y\n{rows}".encode("cp1252"))
    files = {"model": None, "data": tmp_path / "a.csv", "train": None, "trust_pickle": False}
    text = starter_config(tmp_path, target="y", encoding=asked, **files)
    assert "Año" in text and tomllib.loads(text)["data"].get("encoding") == asked
    assert ("a.csv was read as cp1252" in caplog.text) == (asked is None)
