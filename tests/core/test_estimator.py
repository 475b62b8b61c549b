"""BayesClassifier among scikit-learn's tools."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import bayesbrush as bb

X, Y = load_iris(return_X_y=True)
NAMES = np.array(["setosa", "versicolor", "virginica"])


@pytest.mark.parametrize("y", [Y, Y - 1, Y * 1000, Y == 1, Y.astype(float), NAMES[Y], NAMES[Y].astype(object)])
def test_any_labels_come_back_as_given(y):
    fitted = bb.BayesClassifier("gaussian").fit(X, y)
    np.testing.assert_array_equal(fitted.classes_, np.unique(y))
    assert fitted.predict(X).dtype == y.dtype
    assert fitted.score(X, y) == np.mean(fitted.predict(X) == y) > 0.93


def test_the_gaussian_model_is_quadratic_discriminant_analysis():
    ours = bb.BayesClassifier("gaussian", priors="samples").fit(X[:130], Y[:130])
    theirs = QuadraticDiscriminantAnalysis().fit(X[:130], Y[:130])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.02)
    np.testing.assert_allclose(ours.classifier_.means, theirs.means_, rtol=1e-5)


def test_it_works_in_pipelines_cross_validation_and_searches():
    pipeline = make_pipeline(StandardScaler(), bb.BayesClassifier())
    assert is_classifier(pipeline)
    assert cross_val_score(pipeline, X, NAMES[Y], cv=3, scoring="roc_auc_ovr").min() > 0.95
    grid = {"bayesclassifier__model": ["naive", "gaussian"], "bayesclassifier__pooled": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_["bayesclassifier__model"] == "gaussian"
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_a_clone_has_the_settings_and_not_the_fit():
    fitted = bb.BayesClassifier("mixture", components={"setosa": 1, "versicolor": 2, "virginica": 1}).fit(X, NAMES[Y])
    assert len(fitted.classifier_.components(2)[0]) == 2
    assert clone(fitted).get_params() == fitted.get_params()
    with pytest.raises(NotFittedError, match="not fitted"):
        clone(fitted).predict(X)


@pytest.mark.filterwarnings("default")
@parametrize_with_checks([bb.BayesClassifier("gaussian")])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)
