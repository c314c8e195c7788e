"""A live view of training."""

import copy
from html import escape
from typing import TYPE_CHECKING, Any

import ipywidgets as ui
from IPython import get_ipython
from IPython.display import display

from crlkit import plots
from crlkit.data import Snapshots
from crlkit.widgets.panel import Panel, create_figure_widget, format_status, set_figure

if TYPE_CHECKING:
    from crlkit.training import Progress
    from crlkit.worlds import World


class TrainingMonitor(Panel):
    """A training callback that plots the loss terms and the R² heatmap.

    `held_out` is a world, or data with true factors. The monitor does not modify the model. Its
    probe is smaller than that of `evaluate`, so its scores are less accurate. In a notebook it
    displays itself unless `appear` is false. For a concept model, it plots MIC and the graph; for
    do-vae, that is the result of a graph search on the held-out images at that step.
    """

    all_stages = True  # `train` also calls it during the first stage of a two-stage method

    def __init__(self, held_out: "World | Snapshots", appear: bool = True) -> None:
        from crlkit.evaluation.held_out import get_held_out_data

        self.data, self.auto_display = get_held_out_data(held_out, n=3_000, seed=1_000), appear
        self.status, self.view = ui.HTML("Waiting for training to start."), create_figure_widget()
        self.figure = plots.LabeledFigure("Training has not started.", 1, 0.1)
        self._next_plot_step, self._display_handle = 0.0, None
        self._stage_name = ""
        super().__init__("A live view of training", self.status, self.view)

    def __call__(self, progress: "Progress") -> None:
        if (model_name := type(progress.model).__name__) != self._stage_name:  # a new stage
            self._stage_name, self._next_plot_step = model_name, 0
        self.status.value = (
            f"{escape(model_name)}: step {progress.step:,} of {progress.steps:,}"
            + "".join(
                format_status(fault, success=False) for fault in progress.model.provenance["faults"]
            )
        )
        if progress.step < self._next_plot_step and not progress.done:
            return
        # The model changes fastest early in training, so the plot interval grows.
        self._next_plot_step = (
            0 if progress.done else min(2 * progress.step, progress.step + progress.steps / 4)
        )
        self.figure = self._plot_progress(progress)
        set_figure(self.view, self.figure)
        if self.auto_display and get_ipython():
            self._display_handle = display(self, display_id=True)
        elif self._display_handle and progress.done:
            self._display_handle.update(self)  # so that the saved notebook has the final figure

    def _plot_progress(self, progress: "Progress") -> plots.LabeledFigure:
        from crlkit.evaluation.alignment import compute_mic_matrix
        from crlkit.evaluation.scoring import score_snapshots
        from crlkit.models import ConceptModel, DoVAE
        from crlkit.models.layout import order_features

        model, title = progress.model, f"step {progress.step:,}: "
        data = order_features(self.data, model)
        final_step = model.provenance["steps"] - progress.step + progress.steps
        if isinstance(model, ConceptModel):
            if isinstance(model, DoVAE) and not progress.done:  # its graph is not yet set
                model = copy.deepcopy(model)
                model.scm = model.search_graph(data.images).scm.to(model.device)
            mic_matrix = compute_mic_matrix(model, data)
            return plots.training_progress(
                model.history, final_step, mic_matrix, title + "MIC", model
            )
        latents = model.encode(data.images)
        scores = score_snapshots(latents, data, model.blocks or None, seed=0, steps=200)
        title += f"R² diag {scores.r2_diag:.2f}, sep {scores.r2_sep:z.2f}"
        return plots.training_progress(model.history, final_step, scores.r2, title)

    def still(self) -> plots.LabeledFigure:
        return self.figure

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        self.auto_display = False  # already displayed
        return super()._repr_mimebundle_(**options)
