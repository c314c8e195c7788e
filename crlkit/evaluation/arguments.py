"""Validation of the model and the data source that an evaluation function or a widget takes."""

from crlkit.data import Snapshots


def check_model(model: object, needs_decoder: bool = False) -> None:
    """Raise TypeError unless `model` has `encode`, and also `decode` if `needs_decoder`."""
    if isinstance(model, str | type) or not hasattr(model, "encode"):  # a str has `encode` too
        actual = repr(model) if isinstance(model, str | type) else type(model).__name__
        raise TypeError(
            f"model must be a trained model; got {actual}. Pass the result of crlkit.train, "
            "crlkit.pretrained(name) or crlkit.load(path)."
        )
    if needs_decoder and not has_decoder(model):
        raise TypeError(f"model must be able to decode, but {type(model).__name__} has no decoder.")


def has_decoder(model: object) -> bool:
    """Whether `model` can decode latents to images."""
    return getattr(model, "has_decoder", hasattr(model, "decode"))


def check_source(source: object) -> None:
    """Raise TypeError unless `source` is a dataset or an instance of a world."""
    if isinstance(source, type):
        raise TypeError(f"The data must be an instance: pass {source.__name__}(), not the class.")
    if not (isinstance(source, Snapshots) or hasattr(source, "independent")):
        raise TypeError(
            f"The data must be a world, Snapshots or a Trajectory; got {type(source).__name__}. "
            "Wrap arrays as data.Snapshots(images, factors)."
        )
