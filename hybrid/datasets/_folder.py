"""Read a user's own folder of photographs."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from hybrid._jobs import progress_bar
from hybrid.datasets._photographs import UNLABELLED
from hybrid.vision import read_image, read_mask

_UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}
_SYSTEM = ("icon\r", "__macosx", "@eadir", "$recycle.bin", "system volume information")
_NOTES = (".txt", ".md", ".csv", ".json", ".xml", ".xmp", ".aae", ".db", ".ini")
_IMAGE = re.compile(r"\.(jpe?g|png|bmp|tiff?|gif|webp|p[pg]m|heic|avif)$")
_STREAM = re.compile(r"\.[a-z]\w*[:\uf03a]|zone\.identifier$")  # Windows's, as WSL shows them
_SPLIT = re.compile(r"(\w+[-_])?(train(ing)?|test(ing)?|val(id(ation)?)?)([-_ ]?(set|data|\d+))?")
_MARK = re.compile(r"[-_.]mask$")
_MOST_DETAIL_IN_A_MASK = 0.15  # the share of pixels that differ from the next
_RENAME = "If it is no mask, rename it or its folder."
_MOST_PROBLEMS_LISTED = 20
_LAYOUT = "Put each class's images in a folder of its name, and the others in unlabelled/."


def load_image_folder(path: str | os.PathLike) -> Bunch:
    """Load a folder that holds one folder a class, and ``unlabelled/`` if there is one.

    ::

        photographs/
            cows/        daisy.jpg  daisy.mask.png  bella.jpg
            sheep/       dolly.png
            unlabelled/  IMG_0001.JPG  IMG_0002.JPG

    The optional mask of the image ``NAME`` is ``NAME.mask.png`` or ``NAME_mask.png`` beside it, or
    ``NAME.png`` in a ``masks/`` folder that mirrors the images. Hidden files, system files and
    notes are passed over. Every image is read once, to check it, and none is kept in memory. One
    ValueError names each file that is unreadable, ambiguous or out of place.

    Parameters
    ----------
    path : path
        The folder that holds the classes' folders.

    Returns
    -------
    Bunch
        images : list of str
            Absolute paths, in the order of their names.
        y : ndarray of str
            The class folder's name, and "" for an unlabelled image.
        masks : list of ndarray or None
            At the upright image's size: 1 for object, 0 for background and -1 for unknown.
        filenames : list of str
            The images' paths relative to `path`.
    """
    root = Path(path).expanduser().absolute()
    if not root.is_dir():
        error = NotADirectoryError if root.exists() else FileNotFoundError
        raise error(f"'{root}' is not a folder. {_LAYOUT}")
    problems: list[str] = []
    files = [file.relative_to(root) for file in _walk(root, set(), problems)]
    pairs = _pair(files, problems)
    y = _classes(pairs, problems)
    not_empty = {_key(file.parts[0]) for file in files} | _UNLABELLED_FOLDERS | {"masks"}
    for entry in _entries(root):
        if entry.is_dir() and _key(entry.name) not in not_empty:
            problems.append(f"The class folder '{entry}' holds no images. Fill or remove it.")
    masks, detail = [], {}
    for image in progress_bar("Checking", None, pairs, unit="image"):
        try:
            tones = read_image(root / image).clip(32, 223)  # without a JPEG mask's noise
            detail[image] = float(np.mean(tones[:, 1:] != tones[:, :-1]))
            masks.append((mask := pairs[image]) and read_mask(root / mask, root / image))
        except (OSError, ValueError) as error:
            problems.append(f"{error} {_RENAME}" if image in detail else str(error))
    problems += _stray_masks(detail)
    if problems:
        raise ValueError(_report(root, problems))
    if not pairs:
        raise ValueError(f"'{root}' holds no images. {_LAYOUT}")
    images, filenames = [str(root / i) for i in pairs], [i.as_posix() for i in pairs]
    return Bunch(images=images, y=np.array(y), masks=masks, filenames=filenames)


def _key(name: str) -> str:
    """Return a name as macOS and Windows compare it: whatever its case and its accents' coding."""
    return unicodedata.normalize("NFC", name).casefold()


def _mark(file: Path) -> str:
    """Return the part of a path that calls it a mask, or nothing."""
    suffix = _MARK.search(_key(file.stem))
    return "masks" if "masks" in map(_key, file.parent.parts) else suffix[0] if suffix else ""


def _place(file: Path) -> list[str]:
    return [name for name in map(_key, file.parent.parts) if name not in ("images", "masks")]


def _pair(files: list[Path], problems: list[str]) -> dict[Path, Path | None]:
    """Map each image to its mask or None, by their names alone."""
    named = defaultdict(list)
    for file in files:
        for name in {_key(file.stem), _key(file.name)}:  # a.mask.png, or a.jpg.mask.png
            named[name].append(file)
    owners = {}
    for mask in filter(_mark, files):
        alike = [i for i in named[_MARK.sub("", _key(mask.stem))] if _mark(i) != _mark(mask)]
        is_for_all_classes = _mark(mask) == "masks" and not _place(mask)
        owners[mask] = [i for i in alike if is_for_all_classes or _place(i) == _place(mask)]
    # If no NAME_mask has a NAME, then gas_mask.jpg is an image; and likewise for masks/.
    marks = {".mask"} | {_mark(mask) for mask in owners if owners[mask]}
    pairs: dict[Path, Path | None] = {file: None for file in files if _mark(file) not in marks}
    for mask in (file for file in owners if file not in pairs):
        fits = [image for image in owners[mask] if image in pairs]
        if len(fits) != 1:
            names = " and ".join(f"'{image}'" for image in fits) or "no image"
            problems.append(f"The mask '{mask}' fits {names}, and must fit one. {_RENAME}")
        elif pairs[fits[0]] is not None:
            problems.append(f"'{fits[0]}' has two masks: '{pairs[fits[0]]}' and '{mask}'.")
        else:
            pairs[fits[0]] = mask
    return pairs


def _classes(pairs: dict[Path, Path | None], problems: list[str]) -> list[str]:
    """Return each image's label, and note what is out of place."""
    parents = {folder for image in pairs for folder in image.parents}
    splits = sorted(folder for folder in parents if _SPLIT.fullmatch(_key(folder.name)))
    # One such name, with only images inside, is a class: photographs of trains, say.
    if len(splits) > 1 or any(folder.parent in splits for folder in parents):
        names = ", ".join(f"'{split.as_posix()}'" for split in splits[:4])
        problems.append(f"{names}: load each split by itself, or rename what is not a split.")
    mirrored = any(mask and mask.parts[0] != image.parts[0] for image, mask in pairs.items())
    labels = []
    for image, mask in pairs.items():
        # Beside masks/, images/ is no class: it holds the classes.
        folders = image.parent.parts[mirrored and _key(image.parts[0]) == "images" :]
        label = unicodedata.normalize("NFC", folders[0]) if folders else UNLABELLED
        if _key(label).strip() in _UNLABELLED_FOLDERS:
            label = UNLABELLED
            if mask is not None:
                problems.append(f"'{mask}' is a mask, but its image has no class. Give it one.")
        elif not folders or _UNLABELLED_FOLDERS & set(map(_key, folders)):
            problems.append(f"'{image}' is not in a class's folder. {_LAYOUT}")
        elif _key(label).strip() in ("", "-1", "nan"):
            problems.append(f"The estimators read the class '{label}' as no label. Rename it.")
        labels.append(label)
    return labels


def _stray_masks(detail: dict[Path, float]) -> Iterator[str]:
    """Name the plain pictures that are named after a detailed one, as if they were its mask."""
    plain = {image for image in detail if detail[image] < _MOST_DETAIL_IN_A_MASK}
    mixed_folders = {image.parent for image in detail if image not in plain}
    named = defaultdict(list)
    for image in detail:
        for name in _shortenings(image):
            named[name].append(image)
    for file in sorted(plain):
        stem = _key(file.stem)
        starts = {stem[: gap.start()] for gap in re.finditer(r"[-_. ]", stem)}
        if _mark(file) or any(
            detail[image] > max(3 * detail[file], _MOST_DETAIL_IN_A_MASK)
            for name in starts | _shortenings(file)
            for image in named[name]
            if image.parent == file.parent or file.parent not in mixed_folders
        ):
            yield f"'{file}' looks like a mask. Call it NAME.mask.png, beside its image. {_RENAME}"


def _shortenings(file: Path) -> set[str]:
    """Return a file's name as it is, without its first word, and without its last."""
    words = ("", r"^[a-z]+[-_. ]", r"[-_. ][a-z]+$")
    return {re.sub(word, "", _key(file.stem)) for word in words}


def _walk(folder: Path, ancestors: set[Path], problems: list[str]) -> Iterator[Path]:
    """Yield a folder's files, and then its subfolders'."""
    if folder.resolve() in ancestors:
        problems.append(f"'{folder}' is a link to a folder that contains it. Remove the link.")
        return
    for entry in sorted(_entries(folder), key=Path.is_dir):
        if entry.is_dir():
            yield from _walk(entry, ancestors | {folder.resolve()}, problems)
        elif not entry.is_file():
            problems.append(f"'{entry}' is a broken link, or not an ordinary file.")
        elif _IMAGE.search(name := _key(entry.name)) or (ancestors and not _STREAM.search(name)):
            yield entry


def _entries(folder: Path) -> list[Path]:
    """List what the user put in a folder, in the same order on every system."""
    entries = (
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith(".")
        and _key(entry.name) not in _SYSTEM
        and (entry.suffix.lower() not in _NOTES or entry.is_dir())
    )
    return sorted(entries, key=lambda entry: (unicodedata.normalize("NFC", entry.name), entry.name))


def _report(root: Path, problems: list[str]) -> str:
    problems = list(dict.fromkeys(problems))
    lines = [f"- {problem}" for problem in problems[:_MOST_PROBLEMS_LISTED]]
    if len(problems) > len(lines):
        lines.append(f"- and {len(problems) - len(lines)} more.")
    return "\n".join([f"Cannot load '{root}':", *(s.replace(f"{root}{os.sep}", "") for s in lines)])
