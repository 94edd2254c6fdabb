"""Checks the module against XGBoost's own predictions.

usage: python3 check.py LIBRARY FOLDER [numpy | torch | cupy]

LIBRARY is the built libforest.so. FOLDER gets the models and XGBoost's predictions, unless it has them already, so
XGBoost need not be on the machine with the GPU. numpy runs on the host device, and the other two on the first GPU.
"""
import gc
import importlib.machinery
import importlib.util
import json
import os
import pathlib
import sys

import numpy as np

OBJECTIVES = {
    "reg:squarederror": lambda score: score,
    "binary:logistic": lambda score: score > 0.3,
    "count:poisson": lambda score: np.abs(score).round(),
    "multi:softprob": lambda score: np.digitize(score, [-1, 0.5]),
}
# What describes the result, which is far less than either array.
MOST_TRAFFIC = 256


def train(folder):
    import xgboost

    samples = np.random.default_rng(1).normal(size=(20_000, 6)).astype(np.float32)
    score = samples[:, 0] * samples[:, 1] + np.sin(3 * samples[:, 4])
    samples[::7, 1] = np.nan
    expected = {}
    for objective, label in OBJECTIVES.items():
        data = xgboost.DMatrix(samples, label(score))
        classes = {"num_class": 3} if objective == "multi:softprob" else {}
        booster = xgboost.train({"objective": objective, "max_depth": 7, **classes}, data, 30)
        booster.save_model(model_file(folder, objective))
        expected[objective] = booster.predict(data)
    np.savez(folder / "expected.npz", samples=samples, **expected)


def model_file(folder, objective):
    return folder / f"{objective.replace(':', '-')}.json"


def refuses(words, call, *arguments):
    try:
        call(*arguments)
    except (TypeError, ValueError) as error:
        assert words in str(error) and "\n" not in str(error), error
    else:
        raise AssertionError(f"nothing was refused with {words!r}")


def check_predictions(forest, folder, library, to_device, to_host):
    expected = np.load(folder / "expected.npz")
    rows = to_device(expected["samples"])
    by_columns = to_device(np.ascontiguousarray(expected["samples"].T)).T
    for objective in OBJECTIVES:
        model = forest.Forest(model_file(folder, objective))
        before = sum(model.traffic())
        results = [library.from_dlpack(model.predict(samples)) for samples in (rows, by_columns[::3], rows[:0])]
        traffic = sum(model.traffic()) - before
        assert traffic <= MOST_TRAFFIC, traffic
        refuses("6 features", model.predict, rows[:, :5])
        refuses("holds float64", model.predict, to_device(np.zeros((2, 6))))
        refuses("2 axes", model.predict, rows[0])
        refuses("not a list", model.predict, [[0.0] * 6])
        # The results must outlive all that made them.
        del model
        gc.collect()
        for result, part in zip(results, (slice(None), slice(None, None, 3), slice(0))):
            np.testing.assert_allclose(to_host(result), expected[objective][part], rtol=1e-4, atol=1e-5, strict=True)
        print(f"{objective}: as XGBoost predicts, with {traffic} bytes copied for three calls")


def check_files(forest, folder):
    text, path = model_file(folder, "reg:squarederror").read_text(), folder / "other.json"
    looped = json.loads(text)
    looped["learner"]["gradient_booster"]["model"]["trees"][2]["left_children"][1] = 0
    for content, words in [
        ("", "EOF"),
        (text[:5000], "EOF"),
        ('{"name": "x"}', "missing field `learner`"),
        (text.replace("reg:squarederror", "rank:ndcg"), '"rank:ndcg" is not supported'),
        (text.replace('"num_feature":"6"', '"num_feature":"2"'), "a feature that the model lacks"),
        (json.dumps(looped), "tree 2 has a node that is missing or has two parents"),
    ]:
        path.write_text(content)
        refuses(words, forest.Forest, path)
    refuses("No such file", forest.Forest, folder / "absent.json")
    path.write_text(json.dumps(json.loads(text), indent=1), encoding="utf-8-sig", newline="\r\n")
    forest.Forest(path)


def main(built, folder, name="numpy"):
    os.environ["MARSHAL_DEVICE"] = "host" if name == "numpy" else "cuda"
    loader = importlib.machinery.ExtensionFileLoader("forest", built)
    forest = importlib.util.module_from_spec(importlib.util.spec_from_loader("forest", loader))
    loader.exec_module(forest)
    folder, library = pathlib.Path(folder), importlib.import_module(name)
    if not (folder / "expected.npz").exists():
        folder.mkdir(parents=True, exist_ok=True)
        train(folder)
    to_device, to_host = {
        "numpy": (np.asarray, np.asarray),
        "torch": (lambda array: library.from_numpy(array).cuda(), lambda tensor: tensor.cpu().numpy()),
        "cupy": (lambda array: library.asarray(array), lambda array: array.get()),
    }[name]
    check_predictions(forest, folder, library, to_device, to_host)
    if name != "numpy":
        with library.cuda.Stream() if name == "cupy" else library.cuda.stream(library.cuda.Stream()):
            check_predictions(forest, folder, library, to_device, to_host)
    check_files(forest, folder)


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else sys.exit(__doc__)
