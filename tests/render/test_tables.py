import pandas as pd

from reportgen.render.tables import csv_of


def test_a_negative_number_held_as_text_is_no_formula():
    cells = ["-0.902", "-3", "-1.5e-07", "-1+1", "-A1", "+1"]
    lines = csv_of(pd.DataFrame({"shown_value": cells})).decode().split()
    assert lines[1:] == ["-0.902", "-3", "-1.5e-07", "'-1+1", "'-A1", "'+1"]
