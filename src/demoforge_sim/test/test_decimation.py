import numpy as np
import pytest

from demoforge_sim.rendering.decimation import decimate, face_normals


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


def tube():
    """Open at both ends, 10 cm across, and with no two faces sharing a vertex."""
    angles, heights = np.meshgrid(np.arange(200) * np.pi / 100, np.linspace(0, 0.2, 30))
    grid = np.dstack([0.05 * np.cos(angles), 0.05 * np.sin(angles), heights])
    low, high = grid[:-1], grid[1:]
    low_next, high_next = np.roll(low, -1, axis=1), np.roll(high, -1, axis=1)
    corners = np.stack([low, low_next, high, high, low_next, high_next], axis=2).reshape(-1, 3)
    return corners, np.arange(len(corners)).reshape(-1, 3)


def test_a_tube_keeps_its_surface_its_rims_and_its_outside():
    vertices, faces = tube()
    corners = vertices[decimate(vertices, faces, 2e-4)]
    normals, centres = face_normals(corners), corners.mean(axis=1)
    assert len(corners) < len(faces) / 10
    assert np.linalg.norm(normals, axis=1).sum() / 2 == pytest.approx(0.1 * np.pi * 0.2, rel=0.01)
    assert np.hypot(*centres[:, :2].T).min() > 0.05 - 6e-4
    assert ((normals * centres)[:, :2].sum(axis=1) > 0).all()


def test_a_damaged_cache_is_made_again(cache):
    first = decimate(*tube(), 2e-4)
    (file,) = cache.rglob("*.arrays")
    file.write_bytes(file.read_bytes()[:200])
    assert np.array_equal(decimate(*tube(), 2e-4), first)
