import io
import pickle

import pytest

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")

from paddle.utils import image_util  # noqa: E402

PIXELS = np.arange(60, dtype=np.uint8).reshape(3, 4, 5)


def test_loads_resizes_and_decodes(tmp_path):
    Image.new("RGB", (10, 4), (255, 0, 0)).save(tmp_path / "red.jpg")
    image = image_util.load_image(tmp_path / "red.jpg")
    assert image_util.resize_image(image, 1).size == (3, 1)
    decoded = image_util.decode_jpeg((tmp_path / "red.jpg").read_bytes())
    assert decoded.shape == (3, 4, 10)
    assert decoded[0].min() > 250 > 5 > decoded[1:].max()
    grey = io.BytesIO()
    image.convert("L").save(grey, "JPEG")
    assert image_util.decode_jpeg(grey.getvalue()).shape == (4, 10)


def test_a_test_crop_is_central_and_padded():
    assert (image_util.crop_img(PIXELS, 2) == PIXELS[:, 1:3, 1:3]).all()
    padded = image_util.crop_img(PIXELS[1], 7, color=False)
    assert (padded[1:5, 1:6] == PIXELS[1]).all()
    assert padded.sum() == PIXELS[1].sum()


def test_a_training_crop_takes_every_place_both_ways_round():
    np.random.seed(1)
    crops = {image_util.crop_img(PIXELS, 3, test=False).tobytes() for _ in range(300)}
    assert len(crops) == 2 * 3 * 2


def test_subtracts_the_stored_mean(tmp_path):
    mean = np.arange(48.0)
    np.savez(tmp_path / "meta.npz", data_mean=mean)
    (tmp_path / "meta").write_bytes(pickle.dumps({"data_mean": mean}))
    centre = mean.reshape(3, 4, 4)[:, 1:3, 1:3]
    for name in ("meta.npz", "meta"):
        loaded = image_util.load_meta(tmp_path / name, 4, 2)
        assert loaded.dtype == np.float32
        result = image_util.preprocess_img(PIXELS, loaded, 2, is_train=False)
        assert result.dtype == np.float64
        assert (result == (PIXELS[:, 1:3, 1:3] - centre).ravel()).all()


def test_oversamples_corners_and_centre_then_mirrors():
    crops = image_util.oversample([PIXELS.transpose(1, 2, 0)] * 2, (2, 2))
    assert (crops.shape, crops.dtype) == ((20, 2, 2, 3), np.float32)
    assert crops[:10, 0, 0, 0].tolist() == [0, 3, 10, 13, 6, 1, 4, 11, 14, 7]


def test_transforms_in_order():
    mean = np.array([50, 0, 1], dtype=np.uint8)
    transformer = image_util.ImageTransformer((2, 0, 1), (2, 1, 0), mean)
    assert transformer.transformer(PIXELS.transpose(1, 2, 0))[:, 0, 0].tolist() == [-10, 20, -1]
