"""The book's data, and a reader for a folder of your own photographs."""

from hybrid.datasets._folder import load_image_folder
from hybrid.datasets._photographs import download_photographs, has_photographs, load_photographs
from hybrid.datasets._synthetic import make_collages, make_elongated

__all__ = [
    "download_photographs",
    "has_photographs",
    "load_image_folder",
    "load_photographs",
    "make_collages",
    "make_elongated",
]
