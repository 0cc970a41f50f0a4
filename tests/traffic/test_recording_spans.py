import pickle

import numpy as np
import pytest
from traffic.made_traffic import CAR, HIGHWAY, PLAIN, crossroads, filmed, highway, write_plain

from roadbed.envs.inputs import InputError
from roadbed.envs.traffic.density import Density
from roadbed.envs.traffic.files import read_recording
from roadbed.envs.traffic.region import Region
from roadbed.envs.traffic.scenes import Scenes


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return read_recording(write_plain(tmp_path_factory.mktemp("spans") / "road.csv", filmed(highway(20.0))), PLAIN)


def host_frames(spans):
    return {(host, frame) for host, start, stop in spans.turns.tolist() for frame in range(start, stop)}


def test_blocks_split_the_host_time_and_share_no_frame(recording):
    whole, search, held = (host_frames(recording.spans(CAR, HIGHWAY, block=b)) for b in [(0, 1), (0, 0.7), (0.7, 1)])
    assert search | held == whole
    assert max(frame for _, frame in search) < min(frame for _, frame in held)
    assert len(search) / len(whole) == pytest.approx(0.7, abs=0.01)


def test_spans_are_cut_to_length_without_losing_a_frame(recording):
    short = recording.spans(CAR, HIGHWAY, span_s=2.0)
    assert max(len(span.ground) for span in short) == 20
    assert host_frames(short) == host_frames(recording.spans(CAR, HIGHWAY))


def test_a_span_is_its_origins_frames_seen_from_the_host(recording):
    spans = recording.spans(CAR, HIGHWAY)
    origin = spans.origin(20)
    frames = recording.frames(origin.start_s, origin.stop_s)
    hosts = np.concatenate([frame[frame["id"] == origin.id] for frame in frames])
    others = [frame[frame["id"] != origin.id] for frame in frames]
    numbers = np.repeat(np.arange(len(frames)), list(map(len, others)))
    expected = Scenes.around(hosts, np.concatenate(others), numbers, CAR, HIGHWAY)
    assert np.array_equal(spans.hosts(20), hosts)
    assert np.array_equal(spans[20].bodies, expected.bodies)
    assert np.array_equal(spans[20].starts, expected.starts)


def test_spans_pickle_and_slice(recording):
    spans = recording.spans(CAR, HIGHWAY)
    assert np.array_equal(pickle.loads(pickle.dumps(spans[3:]))[-1].bodies, spans[len(spans) - 1].bodies)


@pytest.mark.parametrize(("road", "region"), [(highway, HIGHWAY), (crossroads, Region(radius_m=50))])
def test_the_compiled_density_equals_that_of_the_scenes(road, region, tmp_path):
    recording = read_recording(write_plain(tmp_path / "road.csv", filmed(road(15.0))), PLAIN)
    direct, plain = recording.density(CAR, region), Density.of(list(recording.spans(CAR, region)))
    assert np.array_equal(direct.counts, plain.counts)
    for field in direct.bodies.dtype.names:
        assert np.allclose(direct.bodies[field], plain.bodies[field], atol=1e-9)


def test_the_densities_of_two_blocks_merge_into_the_whole(recording):
    merged = Density.merged(recording.density(CAR, HIGHWAY, block) for block in [(0, 0.4), (0.4, 1)])
    whole = recording.density(CAR, HIGHWAY)
    assert np.array_equal(np.sort(merged.counts), np.sort(whole.counts))
    assert np.array_equal(merged.by_angle(), whole.by_angle())


@pytest.mark.parametrize("options", [{"block": (0.7, 0.7)}, {"block": (0, 2)}, {"span_s": 0.0}])
def test_impossible_spans_are_refused(recording, options):
    with pytest.raises(InputError, match=r"road\.csv: a (block|span)"):
        recording.spans(CAR, HIGHWAY, **options)
