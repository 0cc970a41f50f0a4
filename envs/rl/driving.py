"""`roadbed/Highway-v0` and `roadbed/Intersection-v0`, which differ only in their default road."""

from functools import partial
from typing import Any

from gymnasium.vector import AutoresetMode

from roadbed.envs.inputs import InputError
from roadbed.envs.rl.driving_batch import DrivingBatch, Sensed
from roadbed.envs.rl.driving_settings import DrivingSettings
from roadbed.envs.rl.single import RENDERING, SingleEnv
from roadbed.envs.rl.vector import BatchVectorEnv, checked_count
from roadbed.envs.rl.workers import pooled
from roadbed.envs.world.world import World


def one_world(settings: DrivingSettings, agents: int = 1) -> DrivingBatch:
    # Each physics is imported, and compiled, only if it is used.
    if settings.physics == "bullet":
        from roadbed.envs.rl.bullet_batch import BulletBatch

        return BulletBatch(settings, agents)
    from roadbed.envs.rl.kinematic_batch import KinematicBatch

    return KinematicBatch(settings, 1, agents)


class DrivingEnv(SingleEnv):
    """Drive the host to its goal. The keywords are the fields of `DrivingSettings`."""

    metadata = RENDERING
    batch: DrivingBatch
    settings: DrivingSettings

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        parsed = DrivingSettings.parse(settings, "settings")
        super().__init__(one_world(parsed), parsed, render_mode)

    @property
    def world(self) -> World:
        """The live BulletWorld, or a KinematicWorld of one."""
        return self.batch.world

    def sensed(self) -> Sensed:
        """Which bodies the layout detects now, and each beam's range in metres."""
        self._running()
        return self.batch.sensed()


class DrivingVectorEnv(BatchVectorEnv):
    """Kinematic worlds step in threads. Bullet's are shared among `workers` processes, of which this is one."""

    metadata = RENDERING
    settings: DrivingSettings

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        workers: int | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        parsed = DrivingSettings.parse(settings, "settings")
        if max_episode_steps is not None:  # as `make` does, it can only shorten an episode
            seconds = checked_count(max_episode_steps, "max_episode_steps", 10**9) / parsed.decision_hz
            parsed = parsed.but(time_limit_s=min(seconds, parsed.time_limit_s))
        if parsed.physics == "bullet":
            batch = pooled(partial(one_world, parsed), num_envs, workers)
        elif workers is None:
            from roadbed.envs.rl.kinematic_batch import KinematicBatch

            batch = KinematicBatch(parsed, checked_count(num_envs))
        else:
            raise InputError("workers: kinematic physics uses threads, not processes; set NUMBA_NUM_THREADS instead")
        super().__init__(batch, parsed, render_mode, autoreset_mode)
