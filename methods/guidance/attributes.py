"""SSGR's Algorithm 1: styles as clusters of ResNet-50 features."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from inkmend.core.arrays import Floats
from inkmend.core.errors import BadInput
from inkmend.core.networks.backbones import resnet50, standardise

STYLE_FEATURES = 2048

# The paper states neither.
_COMPONENTS = 50
_MOST_CLUSTERS = 10


@torch.no_grad()
def style_features(images: Tensor) -> Tensor:
    """RGB on 0..1, of any size, to N x 2048."""
    images = F.interpolate(images, (224, 224), mode="bilinear", antialias=True)
    return resnet50(images.device)(standardise(images))


@dataclass(frozen=True)
class Clusters:
    centres: Floats  # among the features themselves; the nearest there is also the nearest after projection
    silhouettes: dict[int, float]  # for each number of clusters tried
    plane: Floats  # each painting on the first two principal components


def cluster_styles(features: Floats, seed: int, count: int | None = None) -> Clusters:
    """Project onto the principal components, and keep the k-means with the best silhouette, or of `count`."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.metrics import silhouette_score

    distinct = len(np.unique(features, axis=0))
    if count and count >= distinct:
        raise BadInput(f"{count} clusters need more than {distinct} different paintings; ask for fewer")
    if distinct < 3:  # a silhouette needs two clusters and a point to spare
        return Clusters(features.mean(0, keepdims=True), {}, np.zeros((len(features), 2), np.float32))
    projection = PCA(min(_COMPONENTS, len(features) - 1, features.shape[1]), svd_solver="full").fit(features)
    points = projection.transform(features)
    fits = {
        tried: KMeans(tried, n_init=10, random_state=seed % 2**32).fit(points)
        for tried in range(2, min(max(_MOST_CLUSTERS, count or 0), distinct - 1) + 1)
    }
    silhouettes = {tried: float(silhouette_score(points, fit.labels_)) for tried, fit in fits.items()}
    best = fits[count or max(silhouettes, key=silhouettes.__getitem__)]
    centres = projection.inverse_transform(best.cluster_centers_).astype(np.float32)
    return Clusters(centres, silhouettes, points[:, :2])


def nearest_cluster(features: Tensor, centres: Tensor) -> Tensor:
    return (features[:, None] - centres).square().sum(2).argmin(1)
