"""Every mutation of a model's file gives a model that works, or a clear error."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import InputError
from reportgen.models import loading
from tests.models.zoo import case

FILES = [
    *[("lightgbm-sets", "txt"), ("lightgbm-classes", "txt"), ("lightgbm-constrained", "txt")],
    *[(name, form) for name in ("xgboost-sets", "xgboost-classes") for form in ("json", "ubj")],
]
NUMBERS = [b"0", b"-1", b"1", b"7", b"0.5", b"2147483648", b"9" * 25, b"1e38", b"1e999", b"NaN"]
NUMBERS += [b"inf", b"null", b"[]", b'""', b"true", b""]


def content_of(name, form):
    estimator = case(name).estimator
    if form == "txt":
        return estimator.booster_.model_to_string().encode()
    return bytes(estimator.get_booster().save_raw(form))


def mutated(content, random):
    """A byte, a number or a word changed; or a stretch cut off, dropped or repeated."""
    start = int(random.integers(len(content)))
    end = start + int(random.choice([1, 2, 8, 40]))
    match int(random.integers(7)):
        case 0:
            new, end = bytes([random.integers(256)]), start + 1
        case 1:
            new, end = bytes([content[start] ^ 1 << int(random.integers(8))]), start + 1
        case 2:
            new, end = b"", random.choice([end, end, len(content)])
        case 3:
            new = 2 * content[start:end]
        case kind:
            pattern = rb"[a-z_]{3,}" if kind == 4 else rb"-?\d[-+.\dEe]*"
            found = list(re.finditer(pattern, content))
            chosen, other = (found[index] for index in random.integers(len(found), size=2))
            start, end = chosen.span()
            new = other[0] if kind < 6 else NUMBERS[random.integers(len(NUMBERS))]
    return content[:start] + new + content[end:]


def use(model):
    table = {
        column.name: pd.Categorical.from_codes([0, -1, 0], column.levels or ["x"])
        if column.kind == "category"
        else [0.0, np.nan, 3.0]
        for column in model.columns
    }
    assert model.raw_predict(pd.DataFrame(table)).shape == (3, model.n_outputs)
    assert len(model.gain()) == model.forest.n_columns
    model.params, model.fingerprint(), model.assumes_defaults, model.has_custom_loss
    for index in range(len(model.columns)):
        model.routes(index), model.trained_codes(index)


def is_refused(content, path):
    path.write_bytes(content)
    try:
        use(loading.load_model(path))
    except InputError as error:
        assert "\n" not in str(error)
        return True
    return False


@pytest.mark.parametrize(("name", "form"), FILES)
def test_a_mutated_file_gives_a_model_or_a_message(name, form, tmp_path, monkeypatch, capfd):
    # Asking the library who is to blame takes a process of its own.
    monkeypatch.setattr(loading, "library_complaint", lambda *_: "refused")
    content, random, path = content_of(name, form), np.random.default_rng(0), tmp_path / "model"
    refused = sum(is_refused(mutated(content, random), path) for _ in range(100))
    assert 20 < refused < 100
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("key", ["left_children", "right_children", "split_indices"])
def test_an_index_that_wraps_round_in_32_bits_is_refused(key, tmp_path, monkeypatch):
    monkeypatch.setattr(loading, "library_complaint", lambda *_: "refused")
    document = json.loads(content_of("xgboost-classes", "json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][1]
    tree[key][-1] = 2**31 if key == "split_indices" else 2**31 - 1
    assert is_refused(json.dumps(document).encode(), tmp_path / "model")
