"""A simulated reward and rewriter, whose true effects are known."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class SimulatedRewrites:
    r"""Responses with an attribute W, content Z that rewriting keeps, and style xi that it redraws.

    .. math:: R = (\text{effect} + \text{heterogeneity}\,Z + \text{interaction}\,\xi)\,W
                  + \text{content weight}\,Z + \xi

    The defaults satisfy RATE's assumptions. Each of the last six fields breaks one.
    """

    effect: float = 0.5
    heterogeneity: float = 0.5
    content_weight: float = 1.5
    share_treated: float = 0.4
    #: E[Z | W = 1]; it is zero where W = 0.
    confounding: float = 1.0
    #: E[xi | W = 1] in the originals; it is zero where W = 0.
    style_gap: float = -1.0
    #: E[xi] in the rewrites.
    polish: float = 0.5
    style_spread: float = 0.5

    #: Extra style in rewrites that aim at W = 1.
    direction_bias: float = 0.0
    #: Extra style in the second rewrite.
    second_pass_bias: float = 0.0
    interaction: float = 0.0
    #: The share of first rewrites that leave W as it was.
    failed_flips: float = 0.0
    #: How far Z moves along with W.
    content_leak: float = 0.0
    #: Responses to one prompt, which share their content.
    cluster_size: int = 1

    @property
    def truth(self) -> dict[str, float]:
        att = (
            self.effect + self.heterogeneity * self.confounding + self.interaction * self.style_gap
        )
        ate = self.share_treated * att + (1 - self.share_treated) * self.effect
        return {"ATT": att, "ATU": self.effect, "ATE": ate}

    def draw(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """A table for `rate`, with a cluster column if responses share prompts."""
        cluster = np.arange(n) // self.cluster_size
        w = (rng.random(n) < self.share_treated).astype(int)
        content = self.confounding * w + rng.normal(size=n)[cluster]
        noise = rng.normal(scale=self.style_spread, size=(3, n))
        flipped = np.where(rng.random(n) < self.failed_flips, w, 1 - w)

        def reward(attribute: np.ndarray, style: np.ndarray) -> np.ndarray:
            z = content + self.content_leak * (attribute - w)
            gain = self.effect + self.heterogeneity * z + self.interaction * style
            return np.asarray(gain * attribute + self.content_weight * z + style)

        first_style = self.polish + self.direction_bias * (1 - w)
        second_style = self.polish + self.direction_bias * w + self.second_pass_bias
        columns = {
            "w": w,
            "original": reward(w, self.style_gap * w + noise[0]),
            "rewrite": reward(flipped, first_style + noise[1]),
            "rewrite_of_rewrite": reward(w, second_style + noise[2]),
        }
        return pd.DataFrame(columns | ({"cluster": cluster} if self.cluster_size > 1 else {}))
