import json

import pytest
from jsonschema import Draft202012Validator


@pytest.fixture
def validator(command):
    schema = json.loads(command("schema").stdout)
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_it_accepts_every_scenario_and_model_that_is_shipped(root, validator):
    for path in [*root.glob("scenarios/*.json"), *root.glob("validation/*.json"), root / "tests/v1/scenario.json"]:
        validator.validate(json.loads(path.read_text(encoding="utf-8")))
    for path in root.glob("models/*.json"):
        model = json.loads(path.read_text(encoding="utf-8"))
        validator.validate({"service" if "kind" in model else "machine": model})


@pytest.mark.parametrize(
    "mistake",
    [
        {"arival_rate": 1},
        {"n": 0},
        {"r": 2.5},
        {"service": {"kind": "pareto", "rate": 1}},
        {"policy": {"kind": "gnag"}},
    ],
)
def test_it_refuses_what_kofn_does(desk, validator, command, mistake):
    scenario = {"n": 4, "k": 1, "load": 0.5, "service": 1}
    (desk / "s.json").write_text(json.dumps(scenario | mistake))
    assert validator.is_valid(scenario) and not validator.is_valid(scenario | mistake)
    assert command("run s.json").returncode == 2
