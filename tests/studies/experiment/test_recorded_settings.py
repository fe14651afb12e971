import reportgen

CONFIG = """
[experiment]
seeds = [1]
rows = 400
methods = ["gain"]

[model.params]
n_estimators = 5
output_model = "/home/someone/model.txt"
"""


def test_a_folder_among_the_parameters_stays_out_of_the_record(tmp_path):
    (tmp_path / "study.toml").write_text(CONFIG)
    record = reportgen.build(tmp_path / "study.toml", output=tmp_path / "out", formats=["html"])
    assert record.config["model"]["params"] == {"n_estimators": 5, "output_model": "…"}
    for name in ("record.json", "report.html", "tables/settings.csv"):
        assert b"someone" not in (tmp_path / "out" / name).read_bytes()
