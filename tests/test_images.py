import json
import struct
import zlib
from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from evolw.data.folders import list_images
from evolw.features import pictures
from evolw.features.pictures import ImageFormat

RAMP = np.linspace(0, 255, 12 * 20).reshape(12, 20).astype(np.uint8)


def test_listing(tmp_path):
    kept = {"007/a.PNG": "007", "UNLABELED/b.jpg": None, "cat/old/c.tif": "cat", "d.png": None}
    for name in [*kept, "cat/Thumbs.db", "cat/._a.png", ".cache/e.png", "__MACOSX/f.png", "notes/read.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert list_images(tmp_path) == ([tmp_path / name for name in kept], list(kept.values()))
    with pytest.raises(ValueError, match="notes holds no images"):
        list_images(tmp_path / "notes")


def test_every_way_to_save_a_picture_reads_alike(tmp_path):
    plain, exif = Image.fromarray(RAMP), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for mode in "L", "P", "LA", "RGB", "RGBA":
        plain.convert(mode).save(tmp_path / f"{mode}.png")
    plain.convert("CMYK").save(tmp_path / "print.tif")
    plain.resize((200, 120), Image.Resampling.NEAREST).save(tmp_path / "large.jpg", quality=100)
    for suffix in "png", "tif", "pgm":
        Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / f"deep.{suffix}")
    Image.fromarray(RAMP.astype(np.float32) / 255).save(tmp_path / "float.tif")
    for suffix in "png", "tif", "jpg":
        plain.rotate(90, expand=True).save(tmp_path / f"turned.{suffix}", exif=exif)
    paths, _ = list_images(tmp_path)
    learned = ImageFormat.learn(paths)
    assert learned.shape == (1, 12, 20)
    for each in learned, ImageFormat((1, 12, 20)), ImageFormat((3, 12, 20)):
        for path, read in zip(paths, each.read(paths), strict=True):
            assert_allclose(read.astype(int), np.stack([RAMP] * len(read)), atol=5, err_msg=path.name)


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (4, 4)).save(tmp_path / "a.png")
    Image.new("P", (4, 4)).save(tmp_path / "b.gif", transparency=0)
    assert (ImageFormat((3, 2, 2)).read(list_images(tmp_path)[0]) == 255).all()


def test_a_photo_keeps_its_colour_and_proportions(tmp_path):
    Image.new("RGB", (640, 480), "red").save(path := tmp_path / "a.jpg")
    assert [ImageFormat.learn([path], side).shape for side in (32, 224)] == [(3, 24, 32), (3, 168, 224)]
    assert_allclose(ImageFormat((3, 1, 1)).read([path]).ravel(), [255, 0, 0], atol=2)


def test_refusals_name_the_image(tmp_path, monkeypatch):
    Image.fromarray(RAMP).save(path := tmp_path / "scan.png")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match=r"cannot read the image .*scan\.png"):
        ImageFormat((1, 8, 8)).read([path])
    monkeypatch.setattr(pictures, "MOST_PIXELS", 100)
    with pytest.raises(ValueError, match=r"scan\.png is over the limit of 100 pixels"):
        ImageFormat.learn([path])


@pytest.mark.parametrize(
    "layout",
    [
        {"train/cat": "cat", "train/dog": "dog", "test": None},
        {"train/cat": "cat", "train/dog": "dog", "val/cat": "cat", "test/images": None},
        {"Training/cat": "cat", "Training/dog/old": "dog", "Testing/dog": "dog", "unlabeled/old": None},
        {"seg_train/seg_train/sea": "sea", "seg_train/seg_train/ice": "ice", "seg_test/seg_test/sea": "sea"},
        {"archive/pets/cat": "cat", "archive/pets/dog": "dog", "archive/pets": None},
        {"labeled/cat": "cat", "labeled/dog": "dog", "unlabeled": None},
        {"train/cat": "cat", "train/dog": "dog", "train/unlabeled": None},
        {"train/steam": "train", "train/diesel": "train", "bus": "bus"},
        {"valid": "valid", "invalid": "invalid"},
        {"test": "test", "control": "control"},
    ],
)
def test_the_real_classes_are_found(tmp_path, layout):
    for folder in layout:
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "a.png").touch()
    found = zip(*list_images(tmp_path), strict=True)
    assert {path.parent.relative_to(tmp_path).as_posix(): label for path, label in found} == layout


BAR = np.zeros((24, 24), bool)
BAR[8:14, 2:22] = True


def saved(folder, arrays, suffix="tif"):
    paths = [folder / f"{index}.{suffix}" for index in range(len(arrays))]
    for path, pixels in zip(paths, arrays, strict=True):
        Image.fromarray(pixels).save(path)
    return paths


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        (np.uint16, 20, 120),
        (np.uint16, 0, 1022),
        (np.uint16, 32_000, 32_400),
        (np.int32, -1000, 400),
        (np.int32, 0, 10**7),
        (np.float32, 0, 0.002),
        (np.float32, -1, 1),
        (np.float32, 290, 300),
    ],
)
def test_deep_images_share_one_scale(tmp_path, dtype, black, white):
    arrays = [(black + share * (white - black) * BAR).astype(dtype) for share in [0.5, 1] * 10]
    for pixels in arrays:
        pixels[20, 20] = 65535  # a hot pixel
    arrays[-1][:] = 60_000 if white < 1e5 else 10**9  # and one overexposed image
    paths = saved(tmp_path, arrays)
    learned = ImageFormat(**json.loads(json.dumps(asdict(ImageFormat.learn(paths)))))
    assert_allclose(learned.read(paths[:2])[:, 0, [0, 10], 10].astype(int), [[0, 128], [0, 255]], atol=1)
    assert (learned.read(paths[:1]) == learned.read(paths)[:1]).all()


def test_gaps_in_a_map_do_not_set_the_scale(tmp_path):
    heights = (100 + 50 * BAR).astype(np.float32)
    heights[:4], heights[-4:] = -9999, np.nan
    assert ImageFormat.learn(saved(tmp_path, [heights])).scale == {"float": (100, 150)}


def test_twelve_bits_beside_eight_read_alike(tmp_path):
    paths = saved(tmp_path, [(200 * BAR).astype(np.uint8), (3212 * BAR).astype(np.uint16)])
    assert_allclose(*ImageFormat.learn(paths).read(paths).astype(int), atol=1)


def test_images_that_the_scale_blanks_get_a_note(tmp_path):
    with pytest.warns(UserWarning, match="blank on the scale"):
        ImageFormat((1, 8, 8)).read(saved(tmp_path, [(100 * BAR).astype(np.uint16)]))


def deep_png(pixels):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">IIBBBBB", 24, 24, 16, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def deep_tiff(pixels, packed=False):
    data = pixels.astype("<u2").tobytes()
    data = zlib.compress(data) if packed else data
    tags = {256: 24, 257: 24, 258: 16, 259: 8 if packed else 1, 262: 2, 273: 8, 277: 3, 278: 24, 279: len(data)}
    entries = b"".join(struct.pack("<HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(data)) + data + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize("encode", [deep_png, deep_tiff, lambda pixels: deep_tiff(pixels, packed=True)])
def test_dim_sixteen_bit_colour(tmp_path, encode):
    (path := tmp_path / "a.tif").write_bytes(encode(BAR[..., None] * np.array([300, 100, 0])))
    assert ImageFormat.learn([path]).read([path])[0, :, 10, 10].tolist() == [255, 85, 0]


@pytest.mark.parametrize("greys", [[255], [0], [0, 255], range(0, 256, 15)])
def test_shapes_on_a_transparent_ground_show(tmp_path, greys):
    paths = saved(
        tmp_path, [np.dstack([np.full((24, 24, 3), grey), 255 * BAR]).astype(np.uint8) for grey in greys], "png"
    )
    read = ImageFormat.learn(paths).read(paths).astype(int)
    assert abs(read[:, :, 10, 10] - read[:, :, 0, 0]).max(axis=1).min() >= 64
