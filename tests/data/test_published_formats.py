"""`data.read` on small generated files in the layouts of published datasets."""

import numpy as np
import pytest

from crlkit import data, worlds
from tests.data.files import get_image_indices, get_summary, write_image_directory

RNG = np.random.default_rng(0)
CELEBA_ATTRIBUTES = "Bald Male No_Beard Young\n000001.jpg -1 1 1 -1\n000002.jpg 1 -1 -1 1\n"


def create_pixels(*shape):
    return RNG.integers(0, 256, shape, dtype="uint8")


@pytest.fixture
def pong_directory(tmp_path):
    keys = np.array(["ball_vel_dir", "ball_vel_magn", "ball_x", "score_left"])

    def write_split(name, shape, targets):
        latents = RNG.random((*shape, 4)) * [1, 0, 1, 1]
        images = RNG.integers(0, 256, (*shape, 8, 8, 4), dtype="uint8")
        np.savez_compressed(
            tmp_path / name, images=images, latents=latents, targets=targets, keys=keys
        )

    write_split("train", [5], np.eye(4) * [1, 0, 1, 0])
    write_split("test", [3], np.zeros((2, 4)))
    write_split("test_indep", [6], np.ones((6, 4)))
    write_split("test_triplets", [2, 3], np.array([[1, 1, 0, 1], [0, 0, 1, 0]], "uint8"))
    return tmp_path


def test_citris_splits_use_variables_of_train_split(pong_directory):
    train, test, indep, triplets = (
        data.read(pong_directory, split) for split in (None, "test", "test_indep", "test_triplets")
    )
    for dataset in train, test, indep, triplets.mixed:
        assert dataset.names == ("ball_vel_dir", "ball_x")
        assert (dataset.variables[0].kind, dataset.others[0].name) == ("angle", "score_left")
        assert dataset.images.shape[1:] == (8, 8, 4)
    assert train.targets.tolist() == [[1, 0], [0, 0], [0, 1], [0, 0]]
    assert "constant or derived factors: 'ball_vel_magn'" in get_summary(train)
    assert type(indep) is data.Snapshots
    assert triplets.masks.tolist() == [[1, 0], [0, 1]]
    with np.load(pong_directory / "test_triplets.npz") as archive:
        assert (triplets.mixed.factors == archive["latents"][:, 2, [0, 2, 3]]).all()


def test_causal3dident_variables_match_teapot(tmp_path):
    raw_latents, targets = RNG.random((13, 10)) * (np.arange(10) != 5), np.eye(13, 12)
    images = RNG.integers(0, 256, (13, 8, 8, 4), dtype="uint8")
    arrays = {
        "imgs": images,
        "raw_latents": raw_latents,
        "shape_latents": np.zeros((13, 2), "uint8"),
    }
    np.savez(tmp_path / "any.npz", **arrays, interventions=targets)
    with pytest.warns(UserWarning, match="last frame"):
        trajectory = data.read(tmp_path)
    assert trajectory.variables == worlds.Teapot().variables
    assert (trajectory.images == images[..., :3]).all()
    assert (trajectory.factors == np.delete(raw_latents, 5, axis=1)).all()
    assert trajectory.targets.sum(axis=0).tolist() == [3, 2, 1, 1, 1, 1]


def test_causal3dident_sample_without_factors(tmp_path):
    targets = np.eye(12)[:10]
    np.savez(tmp_path / "sample.npz", images=create_pixels(11, 64, 64, 4), interventions=targets)
    trajectory = data.read(tmp_path)
    assert (trajectory.variables, trajectory.factors) == (worlds.Teapot().variables, None)
    assert trajectory.targets.sum(axis=0).tolist() == [3, 2, 1, 1, 1, 1]


def test_pinball_groups_factors_by_target(tmp_path):
    names = ["ball", "cyl", "paddle_left", "paddle_right", "score"]
    keys = ["ball_x", "ball_x_vel", "ball_y", "ball_y_vel", *(f"cyl_{i}_active" for i in range(5))]
    keys += ["paddle_left_y_pos", "paddle_right_y_pos", "score"]
    arrays = {"images": create_pixels(6, 8, 8, 4), "latents": RNG.random((6, 12)), "keys": keys}
    np.savez(tmp_path / "train.npz", **arrays, targets=np.eye(5), keys_targets=names)
    trajectory = data.read(tmp_path)
    assert trajectory.names == tuple(names)
    assert [name for v in trajectory.variables for name in v.factor_names] == keys
    assert [len(variable.columns) for variable in trajectory.variables] == [4, 5, 1, 1, 1]
    assert (trajectory.targets == np.eye(5)).all()
    assert (trajectory.factors == arrays["latents"]).all()
    arrays |= {"images": create_pixels(2, 3, 8, 8, 4), "latents": RNG.random((2, 3, 12))}
    np.savez(tmp_path / "test_triplets.npz", **arrays, targets=np.eye(2, 5))  # no keys_targets
    assert (data.read(tmp_path, "test_triplets").masks == np.eye(2, 5)).all()


@pytest.mark.parametrize(("images", "keys"), [("images", "keys"), ("frames", "causal_keys")])
def test_biscuit_action_belongs_to_transition_to_its_frame(tmp_path, images, keys):
    actions, targets = RNG.random((4, 2)), np.eye(4, 2, -1)
    arrays = {images: create_pixels(4, 8, 8, 3), keys: ["c0", "c1"], "latents": RNG.random((4, 2))}
    stored_targets = targets[1:] if images == "images" else targets  # Voronoi, or iTHOR
    np.savez(tmp_path / "train.npz", **arrays, actions=actions, targets=stored_targets)
    trajectory = data.read(tmp_path)
    assert (trajectory.regimes == actions[1:]).all()
    assert (trajectory.targets == targets[1:]).all()
    assert trajectory.names == ("c0", "c1")


def test_light_tunnel_flag_belongs_to_transition_to_its_row(tmp_path):
    inputs, flags, indices = np.zeros((5, 5), int), [4, 1, 0, 5, 2], [3, 0, 4, 1, 2]
    for row, flag in enumerate(flags):  # only an intervention changes an input
        inputs[row:, flag - 1] += 10 * bool(flag)
    text = "timestamp,config,flag,red,green,blue,pol_1,pol_2,shutter_speed,image_file\n"
    for row, (flag, values, i) in enumerate(zip(flags, inputs, indices, strict=True)):
        text += f"{row},camera,{flag},{','.join(map(str, values))},1/200,image_{i}.jpeg\n"
    for name in "citris_1", "uniform":
        names = [f"{name}/images_64/image_{i}.jpeg" for i in range(5)]
        write_image_directory(tmp_path, names, **{name: text})
    for arguments in [tmp_path, "citris_1"], [tmp_path / "citris_1"], [tmp_path / "citris_1.csv"]:
        trajectory = data.read(*arguments)
        assert trajectory.names == ("red", "green", "blue", "pol_1", "pol_2")
        assert (trajectory.targets == (np.diff(inputs, axis=0) != 0)).all()
        assert (trajectory.factors == inputs).all()
        assert get_image_indices(trajectory) == indices
    assert "not used: 'timestamp', 'config' and 'shutter_speed'" in get_summary(trajectory)
    assert type(data.read(tmp_path, "uniform")) is data.Snapshots
    with pytest.raises(ValueError, match="'citris_1' and 'uniform'"):
        data.read(tmp_path)


@pytest.mark.parametrize(
    ("name", "world"), [("a_-40_111_6.5_8", worlds.Pendulum), ("a_20_1_19_6", worlds.Flow)]
)
def test_read_causalvae_directories(tmp_path, name, world):
    write_image_directory(tmp_path / "train", [f"{name}.png"])
    snapshots = data.read(tmp_path)
    assert snapshots.factors.tolist() == [[float(part) for part in name.split("_")[1:]]]
    assert snapshots.names == world().names
    assert (snapshots.graph == world().graph).all()


@pytest.mark.parametrize(
    ("image_directory", "attribute_path", "partition_path"),
    [
        ("Img/img_align_celeba", "Anno/list_attr_celeba.txt", "Eval/list_eval_partition.txt"),
        (
            "celeba/img_align_celeba",
            "celeba/list_attr_celeba.txt",
            "celeba/list_eval_partition.txt",
        ),
        ("img_align_celeba/img_align_celeba", "list_attr_celeba.csv", "list_eval_partition.csv"),
    ],
)
def test_read_celeba_layouts(tmp_path, image_directory, attribute_path, partition_path):
    write_image_directory(tmp_path / image_directory, ["000001.jpg", "000002.jpg", "000003.jpg"])
    attributes = "Bald Male No_Beard Young \n000001.jpg -1  1  1 -1\n"
    attributes += "000002.jpg  1  1 -1 -1\n000003.jpg -1 -1  1  1\n"
    partition = "000001.jpg 0\n000002.jpg 2\n000003.jpg 2\n"
    for relative_path, text, header in (
        (attribute_path, attributes, "image_id "),
        (partition_path, partition, "image_id partition\n"),
    ):
        if relative_path.endswith("csv"):
            text = "\n".join(",".join(line.split()) for line in (header + text).splitlines())
        elif text is attributes:
            text = "3\n" + text
        (tmp_path / relative_path).parent.mkdir(exist_ok=True)
        (tmp_path / relative_path).write_text(text)
    faces = data.read(tmp_path, "test", size=16, concepts="beard")
    assert faces.names == ("old", "male", "bald", "beard")
    assert faces.factors.tolist() == [[1, 1, 1, 1], [0, 0, 0, 0]]
    assert data.read(tmp_path, concepts="beard").images.shape == (3, 64, 64, 3)
    for concepts, message in (None, "Pass concepts="), ("smile", "no column"):
        with pytest.raises(ValueError, match=message):
            data.read(tmp_path, concepts=concepts)


def test_celeba_png_edition_wrong_count_and_missing_image(tmp_path):
    directory = write_image_directory(
        tmp_path / "img_align_celeba_png", ["000001.png", "000002.png"]
    )
    (tmp_path / "list_attr_celeba.txt").write_text("202599\n" + CELEBA_ATTRIBUTES)
    (tmp_path / "list_bbox_celeba.txt").touch()
    faces = data.read(tmp_path, concepts="beard")
    assert faces.factors.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]
    assert "says 202,599 rows, but it has 2" in repr(faces)
    assert "list_bbox_celeba.txt" in get_summary(faces)
    (directory / "000002.png").unlink()
    with pytest.raises(ValueError, match="no image '000002', listed in .*list_attr_celeba.txt"):
        data.read(tmp_path, concepts="beard")
