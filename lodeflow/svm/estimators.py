"""The public SVM estimators, which are scikit-learn's."""

from sklearn.svm import SVC, SVR

__all__ = ["SVC", "SVR"]
