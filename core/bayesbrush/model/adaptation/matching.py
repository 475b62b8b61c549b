"""The gain and offset for each channel that make an image's colours most like the painted images'.

Two images of a study seldom hold their classes in the same shares, so means and medians mislead. The score that is
maximised here has three parts, in nats a pixel:

- The likelihood of the corrected pixels under a mixture fitted to the painted images, with free weights. It is taken
  against a mixture fitted to the image itself, which also stands for things that the painted images do not show.
- A reward for each quantile that comes to agree with a painted image's. Each is bounded, so one that differs because
  the scene does has no say. The brightest counts most, since highlights depend least on the scene.
- A prior toward no change.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.adaptation.colours import Colours
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.kmeans import kmeans, memberships

_MOST_BANDS = 6  # more are averaged with their neighbours, and their gains interpolated
_COMPONENTS = 10
_DOF = 5.0
_PIXELS_MATCHED = 500
_MOST_PIXELS_FITTED = 2000
_UNSEEN_SHARE = 0.2  # of the pixels are taken to be of things that were never painted
_SHADING, _TINT, _NOISE = 0.02, 0.01, 0.02  # every component's least width: the first two relative to its mean
_BULK_REWARD, _HIGHLIGHT_REWARD = 1.0, 0.8
_AGREEMENT = 0.025  # how near two quantiles must be, relative to their size
_GAIN_SPREADS = (2.0, 0.7)  # of the log gain that channels share, and of each one's own
_OFFSET_SPREADS = (0.4, 0.2)  # likewise, in units of the painted images' spread
_PRIOR_TAIL = 0.3  # nats, beyond which the prior gives way as a Student-t does
_WIDEST_GAIN = 16.0
_MOST_STEPS = 20
_SETTLED = 1e-3
_BULK, _DARK, _MEDIAN, _BRIGHT, _TOP = slice(0, -2), 1, 5, -2, -1  # rows of the quantiles


class Match(NamedTuple):
    lighting: Lighting
    improvement: float = 0.0  # in the score, over no change
    brightness: tuple[float, ...] = ()  # of each channel, as a multiple of the painted images'


class Matcher:
    def __init__(self, painted: Sequence[Colours], by_quantiles: bool = True) -> None:
        """Quantiles mean nothing where the colours are those of samples, and not of whole images."""
        self._by_quantiles = by_quantiles
        values = np.concatenate([colours.values[: _MOST_PIXELS_FITTED // len(painted) + 1] for colours in painted])
        quantiles = np.array([colours.quantiles for colours in painted])
        self._level = np.abs(quantiles[:, _MEDIAN]).mean(axis=0)
        low, high = quantiles.min(axis=(0, 1)), quantiles.max(axis=(0, 1))
        self._span = high - low
        # A channel that is constant, or nearly always one of two values, is a mask and says nothing about light.
        distinct = 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
        self._lit = np.flatnonzero((high > low) & (distinct > 2))
        self._grouping = _grouping(self._lit, (high - low)[self._lit] / 4, len(low))
        self._values, self._quantiles = values, quantiles
        self.key = by_quantiles, *(colours.fingerprint for colours in painted)

    @cached_property
    def _mixture(self) -> Mixture:
        return _fit_mixture(self._bands(self._values), 1.0)

    def _bands(self, values: Array) -> Array:
        """(n, C) values to (n, B) bands, in units of the painted images' spread. Hot pixels are held near."""
        return np.asarray((values @ self._grouping).clip(-1e7, 1e7))

    def match(self, colours: Colours, suggested: Lighting | None = None, tolerance: float = 0.0) -> Match:
        """The best lighting, or the one `suggested` if it scores within `tolerance` of the best."""
        own = self._bands(colours.quantiles)
        if not (own[_TOP] > own[0]).any():  # a blank image
            return Match(suggested or Lighting())
        painted = min(self._bands(self._quantiles), key=lambda quantiles: np.abs(quantiles - own).sum())
        problem = _Problem(self._mixture, self._bands(colours.values), own, painted, self._by_quantiles)
        unchanged = _parameters(np.ones(own.shape[1]))
        starts = [unchanged, *(_parameters(_ratio(painted[row], own[row])) for row in (_MEDIAN, _TOP))]
        stretch = _ratio(painted[_BRIGHT] - painted[_DARK], own[_BRIGHT] - own[_DARK])
        starts.append(np.concatenate([stretch, painted[_DARK] - stretch * own[_DARK]]))
        score, best = max(map(problem.climb, starts), key=lambda found: found[0])
        lighting = self._lighting(best)
        if suggested is not None:
            other = self._in_bands(suggested) if suggested else unchanged
            if (other_score := problem.score(other)) > score - tolerance:
                lighting, score = suggested, other_score
        return Match(lighting, score - problem.score(unchanged), self._brightness(lighting))

    def _lighting(self, parameters: Array) -> Lighting:
        gains, offsets = np.ones(len(self._span)), np.zeros(len(self._span))
        members = self._grouping[self._lit] > 0
        centres = self._lit @ members / members.sum(axis=0)
        gains[self._lit], offsets[self._lit] = (np.interp(self._lit, centres, row) for row in parameters.reshape(2, -1))
        return Lighting(tuple(gains.tolist()), tuple((offsets * self._span / 4).tolist()))

    def _in_bands(self, lighting: Lighting) -> Array:
        members = self._grouping > 0
        return np.concatenate([lighting.gains @ members / members.sum(axis=0), lighting.offsets @ self._grouping])

    def _brightness(self, lighting: Lighting) -> tuple[float, ...]:
        """The value that is corrected to a fairly bright painted one, over that value."""
        if not lighting:
            return ()
        bright = (self._level + self._span / 4)[self._lit]
        gains, offsets = np.take(lighting.gains, self._lit), np.take(lighting.offsets, self._lit)
        return tuple(((bright - offsets) / gains / bright).clip(1 / _WIDEST_GAIN).tolist())


class _Problem:
    """The score of the parameters (B gains, then B offsets), and EM steps that raise it."""

    def __init__(self, mixture: Mixture, values: Array, own: Array, painted: Array, by_quantiles: bool) -> None:
        bands = values.shape[1]
        self._mixture, self._own, self._painted = mixture, own, painted
        self._precisions = np.linalg.inv(mixture.covariances)
        values = _balanced(values)
        self._values = values.T
        self._inputs = np.vstack([self._values, np.ones_like(self._values)])
        spans = (own[_TOP] - own[0]).mean(), (painted[_TOP] - painted[0]).mean()
        itself = _fit_mixture(values, spans[0] / spans[1]).log_components(self._values)
        self._log_itself = np.logaddexp.reduce(itself, axis=0)

        self._rewards = np.zeros(own.shape)
        if by_quantiles:
            self._rewards[_BULK], self._rewards[_TOP] = _BULK_REWARD / len(own[_BULK]), _HIGHLIGHT_REWARD
        # A quantile that has reached the top is clipped, and only a bound. Two clipped tops do agree.
        self._rewards[_BULK] *= (own[_BULK] < own[_TOP]) & (painted[_BULK] < painted[_TOP])
        # An image with much less contrast lacks some class, and its quantiles would match it to the wrong one.
        self._rewards *= min(1, 2 * spans[0] / spans[1]) ** 2 / bands
        self._widths = _AGREEMENT * np.minimum(np.abs(painted), 2 * spans[1]) + _NOISE
        self._widths[_TOP] += ((own[_TOP] - own[_BRIGHT]) * spans[1] / spans[0] + painted[_TOP] - painted[_BRIGHT]) / 4

        self._prior = np.zeros((2 * bands, 2 * bands))
        for block, (shared, separate) in enumerate((_GAIN_SPREADS, _OFFSET_SPREADS)):
            where = slice(block * bands, (block + 1) * bands)
            self._prior[where, where] = np.linalg.inv(shared**2 + separate**2 * np.eye(bands))

    def climb(self, parameters: Array) -> tuple[float, Array]:
        weights, best = self._mixture.weights, (-np.inf, parameters)
        for _ in range(_MOST_STEPS):
            score, weights, step = self._step(parameters, weights)
            if score < best[0] + _SETTLED:
                break
            best = score, parameters
            gains, offsets = (parameters + step).reshape(2, -1)
            parameters = np.concatenate([gains.clip(1 / _WIDEST_GAIN, _WIDEST_GAIN), offsets])
        return best

    def score(self, parameters: Array) -> float:
        weights = self._mixture.weights
        for _ in range(4):
            score, weights, _ = self._step(parameters, weights)
        return score

    def _step(self, parameters: Array, weights: Array) -> tuple[float, Array, Array]:
        """The score here, new weights for the components, and a Gauss-Newton step."""
        gains, offsets = parameters.reshape(2, -1)
        bands, count = self._values.shape
        mixture = self._mixture

        residuals = mixture.means[:, :, None] - (gains[:, None] * self._values + offsets[:, None])  # (M, B, n)
        pulls = self._precisions @ residuals
        stretch = 1 + np.einsum("mbn,mbn->mn", pulls, residuals) / _DOF
        log_heights = mixture.log_heights + np.log(weights / mixture.weights) + np.log(gains).sum()
        log_ratios = log_heights[:, None] - (_DOF + bands) / 2 * np.log(stretch) - self._log_itself
        shares = (1 - _UNSEEN_SHARE) * np.exp(log_ratios.clip(-200, 200))
        totals = shares.sum(axis=0) + _UNSEEN_SHARE
        shares /= totals
        seen = shares.sum() / count
        trust = shares * (1 + bands / _DOF) / stretch / count  # a Student-t is a Gaussian with weighted pixels
        pull = np.einsum("mbn,mn->bn", pulls, trust)
        gradient = (np.vstack([pull, pull]) * self._inputs).sum(axis=1)
        gradient[:bands] += seen / gains  # the Jacobian, without which the best gain would be zero
        moments = (self._inputs * trust[:, None]) @ self._inputs.T
        curvature = (np.tile(self._precisions, (2, 2)) * moments).sum(axis=0)
        curvature[:bands, :bands] += np.diag(seen / gains**2)

        gaps = (self._painted - gains * self._own - offsets) / self._widths
        rewards = self._rewards * np.exp(-np.square(gaps).clip(max=400) / 2)
        slopes = np.hstack([self._own / self._widths, 1 / self._widths])
        gradient += (np.tile(rewards * gaps, 2) * slopes).sum(axis=0)
        curvature += (np.tile(rewards, 2) * slopes).T @ slopes * np.tile(np.eye(bands), (2, 2))

        change = np.concatenate([np.log(gains), offsets])
        rates = np.concatenate([1 / gains, np.ones(bands)])
        surprise = 1 + change @ self._prior @ change / (2 * _PRIOR_TAIL)
        gradient -= rates * (self._prior @ change) / surprise
        curvature += self._prior * np.outer(rates, rates) / surprise

        score = np.log(totals).mean() + rewards.sum() - _PRIOR_TAIL * np.log(surprise)
        weights = shares.sum(axis=1) + mixture.weights
        return float(score), weights / weights.sum(), np.linalg.lstsq(curvature, gradient)[0]


def _balanced(values: Array) -> Array:
    """Some of (n, B) values, with rare colours drawn more often, so that a wide background does not settle all."""
    clusters = kmeans(values, 4, np.random.default_rng(0), rounds=4)
    weights = np.cumsum(np.bincount(clusters)[clusters] ** -0.5)
    count = min(len(values), _PIXELS_MATCHED)
    return np.asarray(values[np.searchsorted(weights, (np.arange(count) + 0.5) / count * weights[-1])])


def _parameters(gains: Array) -> Array:
    return np.concatenate([gains, np.zeros_like(gains)])


def _ratio(wanted: Array, found: Array) -> Array:
    ratio = np.divide(wanted, found, out=np.ones_like(wanted), where=wanted * found > 0)
    return np.asarray(ratio.clip(1 / _WIDEST_GAIN, _WIDEST_GAIN))


def _grouping(channels: Array, spreads: Array, count: int) -> Array:
    """(C, B): each band is the mean of some neighbouring channels, each in units of its spread."""
    grouping = np.zeros((count, min(len(channels), _MOST_BANDS)))
    for band, members in enumerate(np.array_split(np.arange(len(channels)), grouping.shape[1] or 1)):
        if len(members):
            grouping[channels[members], band] = 1 / spreads[members] / len(members)
    return grouping


def _fit_mixture(values: Array, spread: float) -> Mixture:
    """Student-t's on the k-means clusters of (n, B) values."""
    members = memberships(kmeans(values, _COMPONENTS, np.random.default_rng(0), rounds=4))
    counts = members.sum(axis=1)
    means = members @ values / counts[:, None]
    offsets = values.T - means[:, :, None]
    covariances = (offsets * members[:, None]) @ offsets.mT / counts[:, None, None]
    sizes = means.clip(-8 * spread, 8 * spread)  # where values lie far from zero, zero does not mean dark
    covariances += _SHADING**2 * sizes[:, :, None] * sizes[:, None]
    covariances += np.eye(values.shape[1]) * (np.square(_TINT * sizes) + (_NOISE * spread) ** 2)[:, None]
    return Mixture(counts / counts.sum(), means, covariances, _DOF)
