"""Bag of words, which did not work for the paper's authors."""

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from offline.evaluation.statistics import mse_change
from offline.findings import Finding, NotEnoughData, Table
from offline.papers.helpfulness.data import Data
from offline.papers.helpfulness.models import HEADER, figures, require_both_classes

_BOTH = "TF-IDF and the 11 features"


def bag_of_words(data: Data) -> Finding:
    require_both_classes(data)
    texts = np.array([review.text for review in data.reviews], object)
    try:
        vectorizer = CountVectorizer(min_df=2, max_features=50_000).fit(texts[data.train])
    except ValueError:
        raise NotEnoughData("no word stands in two training reviews") from None
    counts = vectorizer.transform(texts).astype(float)
    weighted = TfidfTransformer(sublinear_tf=True).fit(counts[data.train]).transform(counts)
    scaled = StandardScaler().fit(data.features[data.train]).transform(data.features)
    inputs = {
        "The 11 features": scaled,
        "Word counts": counts,
        "TF-IDF": weighted,
        _BOTH: sparse.hstack((weighted, scaled), format="csr"),
    }
    rows, ratios = [], {}
    for name, x in inputs.items():
        train, test = x[data.train], x[data.test]
        ratios[name] = Ridge().fit(train, data.ratios[data.train]).predict(test).clip(0, 1)
        classifier = LogisticRegression(solver="liblinear", random_state=data.seed)
        helpful = classifier.fit(train, data.helpful[data.train]).predict(test)
        rows.append((name, *figures(data, ratios[name], helpful)))
    change = mse_change(data.ratios[data.test], ratios["The 11 features"], ratios[_BOTH])
    return Finding(
        "Ridge and logistic regression with scikit-learn's default penalties, on single words. "
        "The split is by review, so words can also give away a known user or product.",
        [Table("Test figures", ("Input", *HEADER[1:]), rows, digits=4)],
        answer=f"Adding TF-IDF words to the 11 features "
        f"{change.verdict('helps', 'makes no clear difference', 'hurts')}: MSE {change:.4f}.",
    )
