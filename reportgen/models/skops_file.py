"""skops files, which load only if every type in them is on a fixed list."""

import io
import zipfile
from typing import Any

from reportgen.errors import ModelError, import_extra
from reportgen.models.file_formats import MAX_FILE_BYTES
from reportgen.models.trees import require

# Beside scikit-learn's estimators and NumPy's arrays and ufuncs, which skops trusts by itself.
ALLOWED = (
    "collections.OrderedDict",
    "functools.partial",
    "numpy.dtype",
    *(
        f"sklearn.calibration._{name}"
        for name in ("CalibratedClassifier", "SigmoidCalibration", "TemperatureScaling")
    ),
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.model_selection._classification_threshold._CurveScorer",  # its home in 1.5
    "sklearn.metrics._scorer._Scorer",
    *(
        f"sklearn.metrics._classification.{name}_score"
        for name in ("accuracy", "balanced_accuracy", "f1", "fbeta", "precision", "recall")
    ),
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.utils._bunch.Bunch",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
    *(
        f"sklearn.feature_selection._univariate_selection.{name}"
        for name in ("chi2", "f_classif", "f_regression")
    ),
    *(
        f"sklearn._loss.link.{name}"
        for name in (
            *("Interval", "IdentityLink", "LogLink"),
            *("LogitLink", "HalfLogitLink", "MultinomialLogit"),
        )
    ),
    *(
        f"{module}{name}"
        # Some releases give the compiled module no package.
        for module in ("sklearn._loss.loss.", "sklearn._loss._loss.Cy", "_loss.Cy")
        for name in (
            *("HalfSquaredError", "AbsoluteError", "PinballLoss", "HuberLoss", "ExponentialLoss"),
            *("HalfPoissonLoss", "HalfGammaLoss", "HalfBinomialLoss", "HalfMultinomialLoss"),
        )
    ),
    "lightgbm.basic.Booster",
    *(f"lightgbm.sklearn.LGBM{kind}" for kind in ("Regressor", "Classifier")),
    "xgboost.core.Booster",
    *(
        f"xgboost.sklearn.XGB{rf}{kind}"
        for rf in ("", "RF")
        for kind in ("Regressor", "Classifier")
    ),
)


def load(content: bytes) -> Any:
    skops = import_extra("skops.io", "skops")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require(size <= MAX_FILE_BYTES, "it unpacks to more than the limit on a model's size")
        require("schema.json" in archive.namelist(), "it is a zip archive with no skops model")
    types = skops.get_untrusted_types(data=content)
    if refused := sorted(set(types).difference(ALLOWED)):
        raise ModelError(
            f"The skops file holds {', '.join(refused[:3])}, which is not among the types that "
            "reportgen loads. If you trust the model, save it with joblib and pass --trust-pickle."
        )
    for package in {name.partition(".")[0] for name in types} & {"xgboost"}:
        import_extra(package, package)
    return skops.loads(content, trusted=types)
