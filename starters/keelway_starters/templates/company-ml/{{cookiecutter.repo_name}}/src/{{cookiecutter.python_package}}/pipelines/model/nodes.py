import pandas as pd
from pydantic import BaseModel, ConfigDict, Field
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


class ModelOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    late_after_minutes: int = Field(ge=0)
    test_share: float = Field(gt=0, lt=1)
    regularisation: float = Field(gt=0)
    seed: int


def split(departures: pd.DataFrame, options: ModelOptions) -> list[pd.DataFrame]:
    """The flights that arrived, labelled, as a training set and a test set."""
    arrived = departures.dropna(subset="arr_delay")
    labelled = arrived.assign(late=arrived["arr_delay"] > options.late_after_minutes)
    return train_test_split(
        labelled, test_size=options.test_share, random_state=options.seed, stratify=labelled["late"]
    )


def train(training_set: pd.DataFrame, options: ModelOptions) -> BaseEstimator:
    features = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["carrier", "origin"]),
        (StandardScaler(), ["hour", "distance"]),
    )
    model = make_pipeline(features, LogisticRegression(C=1 / options.regularisation))
    return model.fit(training_set, training_set["late"])


def evaluate(model: BaseEstimator, test_set: pd.DataFrame) -> dict[str, float]:
    chances = model.predict_proba(test_set)[:, 1]
    return {
        "roc_auc": float(roc_auc_score(test_set["late"], chances)),
        "late_share": float(test_set["late"].mean()),
    }
