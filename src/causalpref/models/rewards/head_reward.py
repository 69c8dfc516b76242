"""A trained head with its encoder, as a reward that can be saved and loaded."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
from numpy.typing import NDArray

from causalpref.core.errors import InputError
from causalpref.core.intervals import Interval
from causalpref.core.manifest import digest
from causalpref.core.messages import Prompt
from causalpref.models.checkpoints import ADAPTER_CONFIG, Checkpoint, locate
from causalpref.models.networks.encoders import Encoder
from causalpref.models.networks.network import Network
from causalpref.models.rewards.heads import Head
from causalpref.models.specs import HEAD_CARD, HEAD_WEIGHTS

#: Version 2 added the encoder's layer. A head on the last layer is still written as version 1.
FORMAT_VERSION = 2


class HeadReward:
    """What `train_reward` returns: a `Reward` that can be saved.

    Attributes
    ----------
    accuracy
        The share of held-out pairs that it ranks rightly, with its interval.
    about
        Some sentences on how it was trained, and on which pairs it was tested.
    objectives
        The names of the objectives that it can score for, if it was trained with any.
    """

    def __init__(
        self,
        encoder: Encoder,
        head: Head,
        objectives: Sequence[str],
        accuracy: Interval,
        about: str,
        label: str | None = None,
    ) -> None:
        self._encoder, self._head = encoder, head
        self.objectives, self.accuracy, self.about = list(objectives), accuracy, about
        self._objective = None if label is None else self._index(label)

    @property
    def settings(self) -> dict[str, Any]:
        weights = digest(self.files()[HEAD_WEIGHTS].hex())[:12]
        label = None if self._objective is None else self.objectives[self._objective]
        return self._encoder.settings | {"head": weights, "label": label}

    def for_objective(self, label: str) -> "HeadReward":
        """The same model, scoring for one of its objectives."""
        parts = self._encoder, self._head, self.objectives, self.accuracy, self.about
        return HeadReward(*parts, label)

    def render(self, prompt: Prompt, response: str) -> str:
        return self._encoder.render(prompt, response)

    def score(self, prompts: Iterable[Prompt], responses: Iterable[str]) -> NDArray[np.float64]:
        if self._objective is None and len(self.objectives) > 1:
            raise InputError(
                f"This model has the objectives {', '.join(self.objectives)}. Choose one with "
                "for_objective, or as the label when loading it."
            )
        return self._head.rewards(self._encoder.embed(prompts, responses), self._objective or 0)

    def files(self) -> dict[str, bytes]:
        checkpoint = self._encoder.network.checkpoint
        on_hub = checkpoint.revision is not None
        inner = {"layer": self._encoder.layers[0]} if self._encoder.layers else {}
        card = {
            "format_version": FORMAT_VERSION if inner else 1,
            "encoder": {
                "source": checkpoint.source if on_hub else str(Path(checkpoint.source).resolve()),
                "revision": checkpoint.revision,
                "fingerprint": checkpoint.fingerprint,
                "pooling": self._encoder.pooling,
                "input_format": self._encoder.input_format,
                "max_length": self._encoder.max_length,
                **inner,
            },
            "layout": self._head.layout,
            "objectives": self.objectives,
            "accuracy": {
                name: None if np.isnan(value) else value
                for name, value in self.accuracy._asdict().items()
            },
            "about": self.about,
        }
        return {
            HEAD_WEIGHTS: safetensors.torch.save(self._head.state_dict()),
            HEAD_CARD: (json.dumps(card, indent=1) + "\n").encode(),
        }

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the head, and the name of its encoder, for `load_reward`."""
        path = Path(folder).expanduser()
        if path.is_file() or any(
            (path / name).exists() for name in ("config.json", ADAPTER_CONFIG)
        ):
            raise InputError(f"{folder} is a file or holds another model. Choose another folder.")
        path.mkdir(parents=True, exist_ok=True)
        files = self.files()
        for name, content in files.items():
            (path / f"{name}.partial").write_bytes(content)
        for name in files:
            (path / f"{name}.partial").replace(path / name)

    def _index(self, label: str) -> int:
        found = [i for i, name in enumerate(self.objectives) if name == label] or [
            i for i, name in enumerate(self.objectives) if name.lower() == str(label).lower()
        ]
        if len(found) != 1:
            known = ", ".join(self.objectives) or "none to choose from"
            raise InputError(f"This model has no objective {label!r}. It has {known}.")
        return found[0]


def load_head(
    folder: Path,
    label: str | None,
    max_length: int | None,
    device: str | None,
    dtype: str | None,
    trust_remote_code: bool,
) -> HeadReward:
    try:
        card = json.loads((folder / HEAD_CARD).read_text("utf-8"))
        if card["format_version"] > FORMAT_VERSION:
            raise InputError("it was saved by a newer causalpref. Upgrade to read it")
        head = Head(**card["layout"])
        head.load_state_dict(safetensors.torch.load((folder / HEAD_WEIGHTS).read_bytes()))
        measured = (card["accuracy"][name] for name in Interval._fields)
        accuracy = Interval._make(np.nan if value is None else value for value in measured)
        saved, objectives, about = card["encoder"], card["objectives"], card["about"]
        checkpoint = Checkpoint(saved["source"], saved["revision"], saved["fingerprint"])
        options = saved["pooling"], saved["input_format"], max_length or saved["max_length"]
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
        safetensors.SafetensorError,
    ) as e:
        raise InputError(f"Cannot load the head in {folder}: {e}.") from e
    if checkpoint.revision is None and not (
        Path(checkpoint.source).is_dir()
        and locate(checkpoint.source).fingerprint == checkpoint.fingerprint
    ):
        raise InputError(
            f"The head in {folder} was trained on the encoder in {checkpoint.source}, which has "
            f"moved or changed. Restore it, or give its new place as 'source' in {HEAD_CARD}."
        )
    encoder = Encoder(Network(checkpoint, device, dtype, trust_remote_code), *options)
    if "layer" in saved:
        encoder = encoder.reading([saved["layer"]])
    return HeadReward(encoder, head, objectives, accuracy, about, label)
