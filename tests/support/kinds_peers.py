"""Each kind and selector rebuilt from other libraries, for the tests and the speed table."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier


class CommonScale(TransformerMixin, BaseEstimator):
    def __init__(self, whiten=False, total=False):
        self.whiten, self.total = whiten, total

    def fit(self, scores, _=None):
        variances = scores.var(axis=0)
        self.divisors_ = (
            np.sqrt(variances + 0.3 * variances.mean()) if self.whiten else np.ones(len(variances))
        )
        left = variances / self.divisors_**2
        self.divisors_ *= np.sqrt(left.sum() if self.total else left.mean())
        return self

    def transform(self, scores):
        return scores / self.divisors_


class PlsScores(TransformerMixin, BaseEstimator):
    def __init__(self, components=2, scale=False, tol=1e-6):
        self.components, self.scale, self.tol = components, scale, tol

    def fit(self, features, codes):
        self.scaler_ = StandardScaler(with_std=self.scale, with_mean=self.scale).fit(features)
        self.pls_ = PLSRegression(self.components, scale=False, tol=self.tol, max_iter=100_000)
        self.pls_.fit(self.scaler_.transform(features), np.eye(codes.max() + 1)[codes])
        return self

    def transform(self, features):
        return self.pls_.transform(self.scaler_.transform(features))


class WeightedNetwork(MLPClassifier):
    def fit(self, features, codes):
        return super().fit(features, codes, len(codes) / (np.bincount(codes) * (codes.max() + 1))[codes])


def peer_of(kind, *, exact=True):
    """The scikit-learn pipeline with a kind's settings. Unless `exact`, it picks its own quicker solvers."""
    weight = "balanced" if kind.priors == "balanced" else None

    def scores(**scale):
        pca = PCA(kind.components, svd_solver="full" if exact else "auto", random_state=0)
        return [pca, CommonScale(**scale)] if kind.components else []

    def link():
        tight = {"solver": "newton-cholesky", "tol": 1e-10} if exact else {"max_iter": 2000}
        return LogisticRegression(C=kind.cost, class_weight=weight, **tight)

    match kind.name:
        case "pc-lda":
            steps = [scores()[0], LinearDiscriminantAnalysis()]
        case "plsr":
            steps = [PLSRegression(kind.components, scale=kind.scaling == "autoscale")]
        case "pls-da":
            pls = PlsScores(kind.components, kind.scaling == "autoscale", 1e-22 if exact else 1e-6)
            steps = [pls, StandardScaler(), link()]
        case "logistic":
            steps = [*scores(whiten=True), link()]
        case "svm":
            settings = {"kernel": kind.kernel, "gamma": kind.gamma, "decision_function_shape": "ovo"}
            steps = [*scores(total=True), SVC(C=kind.cost, class_weight=weight, **settings)]
        case "ann":
            network = (WeightedNetwork if weight else MLPClassifier)(
                kind.hidden,
                kind.activation,
                alpha=kind.penalty,
                learning_rate_init=kind.learning_rate,
                max_iter=kind.epochs,
                n_iter_no_change=kind.epochs,
                random_state=kind.seed,
            )
            steps = [*scores(whiten=True), network]
        case "tree" | "forest":
            settings = {"criterion": kind.criterion, "max_depth": kind.max_depth, "class_weight": weight}
            settings["min_samples_leaf"] = kind.min_leaf
            if kind.name == "forest":
                last = RandomForestClassifier(kind.trees, random_state=kind.seed, **settings)
            else:
                settings |= {"min_impurity_decrease": kind.min_gain, "ccp_alpha": kind.prune}
                last = DecisionTreeClassifier(random_state=0, **settings)
            steps = [*scores(), last]
    return make_pipeline(*steps)


class PeerSelection:
    """The selectors for a quantity as plain loops over ikpls, with the folds dealt in order of the target."""

    def __init__(self, features, target, settings):
        self.features, self.target, self.settings = features, target, settings
        self.random = np.random.default_rng(settings.seed)
        self.width = features.shape[1]
        self.folds = np.argsort(np.argsort(target)) % settings.folds

    def fit(self, features, target, components=None):
        from ikpls.numpy import PLS

        pls = PLS(algorithm=1, scale_X=self.settings.scaling == "autoscale", scale_Y=False)
        pls.fit(features, target, min(components or self.settings.components, features.shape[1]))
        return pls

    def coefficients(self, variables, rows, components=None):
        pls = self.fit(self.features[rows][:, variables], self.target[rows], components)
        return pls.B[-1, :, 0] / (pls.X_std.ravel() if self.settings.scaling == "autoscale" else 1)

    def draw(self, share):
        return self.random.permutation(len(self.target))[: int(share * len(self.target))]

    def cross_validate(self, variables):
        """RMSECV, and the number of components."""
        columns, squares = self.features[:, variables], []
        for fold in range(self.settings.folds):
            out = self.folds == fold
            predicted = self.fit(columns[~out], self.target[~out]).predict(columns[out])[:, :, 0]
            squares.append((predicted - self.target[out]) ** 2)
        squares = np.hstack(squares)
        means = squares.mean(axis=1)
        best = means.argmin()
        if self.settings.rule == "one-sd":
            best = np.flatnonzero(means <= means[best] + squares[best].std(ddof=1))[0]
        return np.sqrt(means[best]), best + 1

    def select(self):
        """The chosen variables, and the RMSECV of every subset."""
        subsets = getattr(self, self.settings.name.replace("-", "_"))()
        errors = [self.cross_validate(subset)[0] for subset in subsets]
        return subsets[np.argmin(errors)], errors

    def cars(self):
        runs, original = self.settings.runs, self.settings.version == "original"
        rate = np.log(self.width / 2) / (runs - 1)
        subsets = [np.arange(self.width)]
        for run in range(1, runs):
            weights = np.zeros(self.width)
            weights[subsets[-1]] = abs(
                self.coefficients(subsets[-1], self.draw(0.9) if original else slice(None))
            )
            weights[np.argsort(-weights)[round(self.width * np.exp(-rate * run)) :]] = 0
            drawn = (
                self.random.choice(self.width, self.width, p=weights / weights.sum()) if original else None
            )
            subsets.append(np.unique(drawn) if original else np.flatnonzero(weights))
        return subsets

    def mc_uve(self):
        components, share = self.cross_validate(slice(None))[1], self.settings.share
        draws = [
            self.coefficients(slice(None), self.draw(share), components) for _ in range(self.settings.draws)
        ]
        ranked = np.argsort(-abs(np.mean(draws, axis=0)) / np.std(draws, axis=0))
        return [
            np.sort(ranked[:size])
            for size in np.unique(np.geomspace(self.width, 2, 30).round().astype(int))[::-1]
        ]

    def vip(self):
        pls = self.fit(self.features, self.target, self.cross_validate(slice(None))[1])
        explained = (pls.T**2).sum(axis=0) * pls.Q[0] ** 2
        return [np.flatnonzero(self.width * pls.W**2 @ explained / explained.sum() >= 1)]

    def ipls(self):
        intervals = np.array_split(np.arange(self.width), self.settings.intervals)
        subsets, errors = [np.arange(0)], [np.inf]
        while len(subsets) <= self.settings.most and (len(errors) < 2 or errors[-1] < errors[-2]):
            trials = [np.union1d(subsets[-1], each) for each in intervals if each[0] not in subsets[-1]]
            error, best = min((self.cross_validate(trial)[0], at) for at, trial in enumerate(trials))
            subsets.append(trials[best])
            errors.append(error)
        return subsets[1:]
