import lightgbm
import numpy as np
import pytest

from reportgen.errors import DataError
from reportgen.inputs.align import encode_target
from reportgen.models.loading import from_object


def test_classes_are_filled_in_only_where_the_labels_leave_one_way():
    rows = np.arange(90.0)[:, None]
    fitted = lightgbm.LGBMClassifier(n_estimators=2, verbose=-1).fit(rows, rows[:, 0] // 30)
    model = from_object(fitted.booster_)
    assert encode_target([0, 1], model).tolist() == [0, 1]
    assert encode_target([1, 3], model).tolist() == [0, 2]
    with pytest.raises(DataError, match=r"model\.categories"):
        encode_target([1, 2], model)
