"""A layout and what drives on it: a fuzzy controller, or any policy for `roadbed/Crossing-v0`."""

import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import Field

from roadbed.envs.compiled import Array
from roadbed.envs.crossing.controllers import FuzzyController, GapController, WaryController
from roadbed.envs.crossing.fuzzy import OBSERVATION
from roadbed.envs.crossing.setting import TOP_SPEED
from roadbed.envs.inputs import InputError, Settings
from roadbed.envs.sensing.layouts import Layout
from roadbed.envs.sensing.parts import Part


class Pair(Settings):
    format: Literal[1] = 1
    kind: Literal["co-design"] = "co-design"
    layout: Layout
    controller: FuzzyController | GapController | WaryController = Field(discriminator="kind")

    @classmethod
    def of(cls, document: Mapping[str, Any], source: object, catalogue: Mapping[str, Part] | None = None) -> Self:
        """Validate a design in which a sensor may name a part in place of its figures."""
        if isinstance(layout := document.get("layout"), Mapping):
            document = {**document, "layout": Layout.of(layout, f"{source}: layout", catalogue)}
        return cls.parse(document, source)


@dataclass(frozen=True, eq=False)
class Policy:
    """A function from a batch of `roadbed/Crossing-v0`'s observations to its actions, in a controller's place."""

    act: Callable[[Array], Any]

    def reference_kmh(self, observations: Array) -> Array:
        from roadbed.envs.rl.crossing import BOUND, SCALE

        scaled = (np.atleast_2d(observations) / SCALE).clip(-BOUND, BOUND).astype(np.float32)
        answer = self.act(scaled)
        try:
            actions = np.asarray(answer, float).reshape(len(scaled))
        except (TypeError, ValueError):
            actions = np.array(np.nan)
        if not np.isfinite(actions).all():
            raise InputError(f"policy: expected one finite action for each of {len(scaled)} rows, not {answer!r:.60}")
        return ((actions.clip(-1, 1) + 1) * (TOP_SPEED / 2)).reshape(np.shape(observations)[:-1])


@dataclass(frozen=True, eq=False)
class PolicyPair:
    layout: Layout
    controller: Policy


AnyPair: TypeAlias = Pair | PolicyPair


def pair(layout: Layout, driver: Any) -> AnyPair:
    """A layout with a fuzzy controller, or with any callable as a policy."""
    if callable(driver):
        return PolicyPair(layout, Policy(driver))
    return Pair.parse({"layout": layout, "controller": driver}, "pair")


def unpickle_policy(path: Path) -> Callable[[Array], Array]:
    """The policy in a Stable-Baselines3 file. That holds pickles, so loading it runs whatever code is in it."""
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path}: {'not a zip file' if path.is_file() else 'no such file'}")
    try:
        from stable_baselines3.common.policies import ActorCriticPolicy
        from stable_baselines3.common.save_util import load_from_zip_file
    except ImportError:
        raise InputError(f"{path}: needs Stable-Baselines3: pip install 'roadbed[sb3]'") from None
    try:
        data, weights, _ = load_from_zip_file(path, device="cpu")
        assert data is not None
        spaces, kind = (data["observation_space"], data["action_space"]), data["policy_class"]
        more = {"use_sde": data["use_sde"]} if issubclass(kind, ActorCriticPolicy) else {}
        network = kind(*spaces, lambda _: 0.0, **data["policy_kwargs"], **more)
        network.load_state_dict(weights["policy"])
    except Exception as error:  # a pickle can raise anything
        raise InputError(f"{path}: not a model that Stable-Baselines3 saved: {error!r:.100}") from None
    if [space.shape for space in spaces] != [(len(OBSERVATION),), (1,)]:
        raise InputError(f"{path}: not a policy for roadbed/Crossing-v0; its observations have shape {spaces[0].shape}")
    return partial(_predict, network)


def _predict(network: Any, observations: Array) -> Array:
    return np.asarray(network.predict(observations, deterministic=True)[0])
