"""The public clustering estimators, which are scikit-learn's and SciPy's."""

from scipy.cluster.hierarchy import linkage
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans

__all__ = ["DBSCAN", "AgglomerativeClustering", "KMeans", "linkage"]
