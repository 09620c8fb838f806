import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from evolw.data import images
from evolw.data.images import choose_shape, list_images, read_images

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
    assert choose_shape(paths) == (1, 12, 20)
    for channels in 1, 3:
        for path, read in zip(paths, read_images(paths, (channels, 12, 20)), strict=True):
            assert_allclose(read.astype(int), np.stack([RAMP] * channels), atol=5, err_msg=path.name)


def test_transparency_is_white(tmp_path):
    Image.new("RGBA", (4, 4)).save(tmp_path / "a.png")
    Image.new("P", (4, 4)).save(tmp_path / "b.gif", transparency=0)
    assert (read_images(list_images(tmp_path)[0], (3, 2, 2)) == 255).all()


def test_a_photo_keeps_its_colour_and_proportions(tmp_path):
    Image.new("RGB", (640, 480), "red").save(path := tmp_path / "a.jpg")
    assert (choose_shape([path]), choose_shape([path], longest=224)) == ((3, 24, 32), (3, 168, 224))
    assert_allclose(read_images([path], (3, 1, 1)).ravel(), [255, 0, 0], atol=2)


def test_refusals_name_the_image(tmp_path, monkeypatch):
    Image.fromarray(RAMP).save(path := tmp_path / "scan.png")
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(ValueError, match=r"cannot read the image .*scan\.png"):
        read_images([path], (1, 8, 8))
    monkeypatch.setattr(images, "MOST_PIXELS", 100)
    with pytest.raises(ValueError, match=r"scan\.png is over the limit of 100 pixels"):
        choose_shape([path])
