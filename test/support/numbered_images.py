"""Images that name their take and their frame. It does not import demoforge."""

import numpy as np

from rig_takes import image_number, numbered_image


def draw(take, frame):
    """160 by 96 pixels. Its last rows are red, so that swapped channels show."""
    image = np.vstack([numbered_image(frame)[:48], numbered_image(take)[:48]])
    image[80:] = (200, 40, 10)
    return image


def read(image):
    """The take's number and the frame's."""
    return image_number(image[48:]), image_number(image)


def black_and_white(take, frame):
    image = np.zeros((64, 64, 3), np.uint8)
    image[:, :32] = 255
    return image if frame // 10 % 2 else 255 - image
