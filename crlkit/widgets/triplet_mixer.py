"""The triplet mixer: combine the latent blocks of two images and decode the result."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import ipywidgets as ui
import numpy as np
from numpy.typing import NDArray

import crlkit
from crlkit import plots
from crlkit._internal.validation import get_names
from crlkit.data import arrays
from crlkit.widgets.panel import (
    Panel,
    create_description,
    create_image_widget,
    create_row,
    set_image,
)
from crlkit.worlds import TemporalWorld

if TYPE_CHECKING:
    from crlkit.models import Model

PAIR_COUNT = 50
IMAGE_TITLES = ("first", "second", "the model's mix", "the true mix")


class TripletMixer(Panel):
    """Select the variables whose blocks come from the second image; compare with the true mix.

    A model without blocks uses those that `evaluate` matches to the true factors. `mix` replaces
    the built-in mixing function.
    """

    def __init__(
        self, model: "Model", world: TemporalWorld, seed: int = 0, mix: Callable | None = None
    ) -> None:
        from crlkit.evaluation.arguments import check_model  # imports torch
        from crlkit.metrics.scores import order_blocks

        check_model(model, needs_decoder=True)
        if not isinstance(world, TemporalWorld):
            raise TypeError(f"world must be a TemporalWorld; got {type(world).__name__}.")
        self.model, self.world, self.mix = model, world, mix or arrays.mix
        self.pairs, names = world.triplets(PAIR_COUNT, seed), get_names(world.variables)
        blocks = getattr(model, "blocks", None) or crlkit.evaluate(model, world, steps=0).blocks
        self.blocks = order_blocks(blocks, names)
        self.latents = model.encode(self.pairs.first.images), model.encode(self.pairs.second.images)

        self.pair = ui.IntSlider(1, 1, PAIR_COUNT, description="pair")
        layout = ui.Layout(width="auto", max_width="250px")
        self.checkboxes = {
            name: ui.Checkbox(i == 0, indent=False, layout=layout, **create_description(name))
            for i, name in enumerate(names)
        }
        self.views = {title: create_image_widget(160) for title in IMAGE_TITLES}
        super().__init__(
            "A mixer of two images",
            self.pair,
            create_row(ui.Label("Take from the second image:"), *self.checkboxes.values()),
            create_row(*(ui.VBox([ui.Label(title), view]) for title, view in self.views.items())),
        )
        self.observe_controls(self._update_view, self.pair, *self.checkboxes.values())

    def compute_images(self) -> dict[str, NDArray[np.uint8]]:
        """Return the four displayed images, keyed by title."""
        row = [self.pair.value - 1]
        masks = np.array([[box.value for box in self.checkboxes.values()]])
        first, second = self.pairs.first, self.pairs.second
        mixed_latents = self.mix(self.latents[0][row], self.latents[1][row], masks, self.blocks)
        true_factors = self.world.mix_factors(
            np.asarray(first.factors)[row], np.asarray(second.factors)[row], masks
        )
        predicted, ground_truth = self.model.decode(mixed_latents), self.world.render(true_factors)
        images = np.concatenate([first.images[row], second.images[row], predicted, ground_truth])
        return dict(zip(IMAGE_TITLES, images, strict=True))

    def _update_view(self) -> None:
        for title, image in self.compute_images().items():
            set_image(self.views[title], image)

    def still(self) -> plots.LabeledFigure:
        images = self.compute_images()
        return plots.gallery({"": np.stack(list(images.values()))}, 1.7, titles=list(images))
