"""Every number in `auto` that was chosen by trial. docs/accuracy.md says how, and what each stage is worth."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BySampleCount:
    """A value that slides from that for no samples to that for ample ones. It is halfway at five a class."""

    none: float
    ample: float

    def at(self, count: float) -> float:
        return self.ample + (self.none - self.ample) * 5 / (count + 5)


@dataclass(frozen=True)
class ByTrust:
    """A value that slides, by equal factors, from that for a few clicks to that for whole masks."""

    clicks: float
    masks: float

    def at(self, trust: float) -> float:
        return float(self.clicks ** (1 - trust) * self.masks**trust)


@dataclass(frozen=True)
class Ridge:
    """What is added to every covariance, in units of the image's variance, given n samples a class."""

    identity: float
    identity_over_n: float
    image_over_n: float  # times the image's own covariance


@dataclass(frozen=True)
class Constants:
    """A stage is switched off by setting its first field to zero. Lengths are in working pixels."""

    # Class densities
    components: int = 4
    components_without_context: int = 16
    degrees_of_freedom: float = 5.0
    pooled_share: BySampleCount = BySampleCount(1.0, 0.2)
    colour_ridge: Ridge = Ridge(0.0005, 0.01, 0.5)
    context_ridge: Ridge = Ridge(0.002, 0.3, 0.0)
    stroke_widening: float = 2.0  # times the uncertainty of a class's mean, as the spread of its strokes shows it
    colour_weight: BySampleCount = BySampleCount(0.7, 0.2)
    context_weight: float = 1.6  # over the root of the feature count, since the features repeat each other
    unknown_context_width: float = 6.0  # in standard deviations, for "Something else"

    # Self-training
    adopted_weight: BySampleCount = BySampleCount(0.0, 3.0)  # against a painted pixel, which is like its neighbours
    sure: float = 0.7  # the posterior from which a class adopts a pixel
    share_shrinkage: BySampleCount = BySampleCount(0.85, 0.15)  # toward equal, or the commonest class takes all
    colour_objection: float = 2.0
    colour_tolerance: float = 1.5  # in nats

    # Refinement
    steps: int = 120
    hidden_units: int = 32
    batch: int = 512
    learning_rate: float = 0.03
    weight_decay: float = 2e-3
    whitening_ridge: float = 0.1
    share_power: float = 0.3  # 0 would weigh the classes alike, and 1 by their shares of the painted images
    guess_power: float = 2.5  # which makes the answers at unlabelled pixels surer
    size_power: float = 0.5  # 0 would weigh the strokes alike, and 1 by their pixels
    halfway_places: float = 80.0  # the painted places a class at which strokes and unlabelled pixels weigh the same

    # The spatial step
    smoothing: float = 2.0
    longest_jump: int = 8
    least_survival: float = 0.91  # a class that keeps less of its posterior at its strokes is too thin for smoothing
    survival_range: float = 0.12
    edge_weight: ByTrust = ByTrust(0.9, 0.25)  # masks show the edges themselves
    edge_sigma: float = 4.0
    presence_power: float = 0.6
    posterior_power: float = 0.8
    speck_contrast: float = 0.8  # in the guide's units
    speck_power: float = 0.7  # of the smoothing's strength: where classes are thin, fainter pixels stand alone

    # Strokes
    stroke_margin: float = 2.0  # in nats: how clearly a painted pixel should be its class
    stroke_sigma: float = 6.0

    # Calibration
    temperature: ByTrust = ByTrust(2.2, 1.0)

    # Adapting to another image
    new_components_weight: float = 2 / 3
    unlike_share: float = 0.05  # of the painted images' own pixels, which count as unlike their classes
    unlike_range: float = 0.1  # the share beyond that at which adapting has its full strength
    widening: float = 1.0
    least_contrast: float = 0.5
    network_kept: float = 0.3  # of the refinement, which knows only the painted images
    least_lighting_gain: float = 0.4  # in nats a pixel


CONSTANTS = Constants()
