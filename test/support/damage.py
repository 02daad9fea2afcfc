"""Ways to spoil a good take on disk. An edit drops its checksums, as if it were born so."""

import shutil

import h5py
import numpy as np

from demoforge_data.take.checksums import VectorsFile
from demoforge_data.video.h264 import Size, read_frames, video_writer


class Damage:
    def __init__(self, dataset, number=0):
        self.dataset, self.name = dataset, dataset.take_names()[number]
        self.folder = dataset.take_folder(self.name)

    def column(self, path, change):
        self.forget_checksums()
        with h5py.File(self.folder / "vectors.h5", "r+") as file:
            file[path] = change(file.pop(path)[:])

    def value(self, path, row, value):
        self.column(path, lambda values: np.where(np.arange(len(values)) == row, value, values))

    def rows(self, group, change, leaving=()):
        with h5py.File(self.folder / "vectors.h5") as file:
            columns = [column for column in file[group] if column not in leaving]
        for column in columns:
            self.column(f"{group}/{column}", change)

    def delay(self, group, rows):
        """As a full queue does: each row holds an older sample, and nothing says so."""

        def older(values):
            return values[np.maximum(np.arange(len(values)) - rows, 0)]

        self.rows(group, older, leaving=("t_rel_s", "stamp_s"))

    def attribute(self, group, name, change):
        self.forget_checksums()
        with h5py.File(self.folder / "vectors.h5", "r+") as file:
            file[group].attrs[name] = change(file[group].attrs[name])

    def truncate(self, name):
        content = (self.folder / name).read_bytes()
        (self.folder / name).write_bytes(content[: len(content) // 2])

    def film(self, name, change=lambda frames: frames, fps=30):
        self.forget_checksums()
        frames = change(list(read_frames(self.folder / name)))
        with video_writer(self.folder / name, Size(*frames[0].shape[1::-1]), fps) as write:
            for frame in frames:
                write(frame)

    def replace_with(self, number):
        shutil.rmtree(self.folder)
        shutil.copytree(Damage(self.dataset, number).folder, self.folder)

    def asset(self):
        return min(self.dataset.assets.folder.iterdir())

    def forget_checksums(self):
        """Make it a take that was written before there were checksums."""
        file = self.folder / "vectors.h5"
        file.write_bytes(VectorsFile(file.read_bytes()).hdf5)
