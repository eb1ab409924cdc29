"""Image layers from a Python config, where the original refused the network or lost something."""

import random

import pytest

HEIGHT, WIDTH = 4, 6
SIZE = 2 * HEIGHT * WIDTH
IMAGE = f"image = data_layer('image', {SIZE}, height={HEIGHT}, width={WIDTH})\n"
RAMP = [{"image": list(range(SIZE))}]


def predict(project, output, samples=RAMP, kind="dense_vector", **parameters):
    project.set_slots(image=[kind, SIZE])
    project.set_network(f"{IMAGE}outputs({output})\n")
    return project.predict(samples, **parameters)


def test_maxout_and_bilinear_take_any_image(project):
    corners = "bilinear_interp_layer(maxout_layer(image, 2), out_size_x=2, out_size_y=2)"
    assert predict(project, corners) == [[24, 29, 42, 47]]


def test_a_floor_mode_pool_feeds_the_next_layer(project):
    first = "img_pool_layer(image, 3, stride=2, ceil_mode=False)"
    mean = f"img_pool_layer({first}, 2, pool_size_y=1, pool_type=AvgPooling())"
    assert predict(project, mean) == [[15, 39]]


def test_an_image_is_concatenated_with_a_flat_layer(project):
    both = "concat_layer([img_pool_layer(image, 6, pool_size_y=4), slope_intercept_layer(image)])"
    (row,) = predict(project, both)
    assert row[:2] == [23, 47] and len(row) == 2 + SIZE


@pytest.mark.parametrize("source", ["pad_layer(image, pad_c=[0, 0])", "addto_layer(image)"])
def test_block_expand_follows_any_image(project, source):
    blocks = f"block_expand_layer({source}, block_x=1, block_y=2, stride_x=5, stride_y=2)"
    assert predict(project, f"last_seq({blocks})") == [[17, 23, 41, 47]]


def test_batch_norm_finds_the_channels_after_a_crop(project):
    crop = "crop_layer(image, offset=[1, 2], shape=[0, 2, 1, 2])"
    values = {"_n.w0": [1, 2], "_n.w1": [8, 30], "_n.w2": [1, 4], "_n.wbias": [0, 0.5]}
    (row,) = predict(project, f"batch_norm_layer({crop}, name='n')", **values)
    assert row == pytest.approx([0, 1, 2.5, 3.5], abs=1e-4)


def test_pooling_with_a_mask_keeps_sequences(project):
    pool = "img_pool_layer(image, 6, pool_size_y=4, pool_type=MaxWithMaskPooling())"
    steps = [{"image": [[1] * SIZE, list(range(SIZE))]}]
    assert predict(project, f"last_seq({pool})", steps, "dense_vector_sequence") == [[23, 47]]


@pytest.fixture
def convnet(project):
    """Wide enough for every way of convolving, on sequences, whose row counts vary."""
    draw = random.Random(0)
    project.set_slots(image=["dense_vector_sequence", SIZE], label=["integer_value", 3])
    samples = [
        {"image": [[draw.random() for _ in range(SIZE)]] * (1 + n % 5), "label": n % 3}
        for n in range(22)
    ]
    for part in ("train", "test"):
        project.set_data(part, samples)
    project.set_network(
        IMAGE
        + "wide = batch_norm_layer(img_conv_layer(image, 3, 8, padding=1), name='norm')\n"
        + "pooled = img_pool_layer(img_conv_layer(wide, 3, 8, padding=1), 3, stride=2)\n"
        + "chances = fc_layer(first_seq(pooled), 3, act=SoftmaxActivation())\n"
        + "outputs(classification_cost(chances, data_layer('label', 3)))\n"
    )
    return project


def test_moving_statistics_resume_exactly(convnet):
    flags = ["--config_args=average=1,rate=0.002", "--trainer_count=2"]
    convnet.run(*flags, "--num_passes=3", "--save_dir=whole")
    convnet.run(*flags, "--num_passes=1")
    early = convnet.read_parameter("output/pass-00000/_norm.w2")
    convnet.run(*flags, "--num_passes=3", "--start_pass=1")
    whole, resumed = (convnet.contents(f"{run}/pass-00002") for run in ("whole", "output"))
    parameters = [name for name in whole if name.startswith("_")]
    assert {"_norm.w1", "_norm.w2"} <= set(parameters)
    assert [resumed[name] for name in parameters] == [whole[name] for name in parameters]
    assert convnet.read_parameter("output/pass-00002/_norm.w2") != early


def test_the_thread_count_changes_statistics_only_by_rounding(convnet):
    def variances(threads):
        flags = [f"--trainer_count={threads}", f"--save_dir=on{threads}", "--num_passes=1"]
        convnet.run("--config_args=rate=0.002", *flags)
        return convnet.read_parameter(f"on{threads}/pass-00000/_norm.w2")

    assert variances(3) == pytest.approx(variances(1), rel=1e-4)


def test_a_recurrent_group_trains_image_layers_as_a_plain_network_does(convnet):
    def trained(features):
        convnet.set_network(
            IMAGE
            + "def step(x):\n"
            + "    wide = img_conv_layer(x, 3, 4, padding=1, param_attr=ParamAttr(name='w'),\n"
            + "                          bias_attr=False)\n"
            + "    return img_pool_layer(img_cmrnorm_layer(wide, 3), 3, stride=2)\n"
            + f"pooled = pooling_layer({features}, AvgPooling())\n"
            + "chances = fc_layer(pooled, 3, act=SoftmaxActivation(), name='top')\n"
            + "outputs(classification_cost(chances, data_layer('label', 3)))\n"
        )
        convnet.run("--config_args=rate=0.002", "--trainer_count=1")
        return convnet.read_parameter("output/pass-00001/w")

    assert trained("recurrent_group(step, image)") == pytest.approx(
        trained("step(image)"), abs=1e-5
    )
