import json
from pathlib import Path

import pytest
from servers import error

REFRAIN = " So tell me, my dear traveller, what will you do next?"


@pytest.fixture
def compare(cli, battery):
    def play(before, after, *flags):
        for name, script, own in [("before.json", before, ()), ("after.json", after, flags)]:
            battery(script, "--repeats", 2, "--no-gate", *own, output=name, status=0)
        told = json.loads(cli("compare", "--no-sense", "before.json", "after.json", "--json").stdout)
        (rows,) = told["tables"].values()
        return rows[0]["verdict"], " ".join(finding["problem"] for finding in told["findings"])

    return play


def test_a_real_cure_is_better_and_its_reverse_is_worse(cli, compare, prose):
    assert compare(lambda request: prose(request) + REFRAIN, lambda request: prose(request, 3)) == (
        "better",
        "",
    )
    assert "worse" in cli("compare", "--no-sense", "after.json", "before.json").stdout.splitlines()[3]


def test_another_seed_is_within_noise(compare, prose):
    def script(request):
        return prose(request) + REFRAIN * (request["seed"] % 2)

    assert compare(script, script, "--seed", 1) == ("within noise", "")


def test_a_cure_that_merely_shortened_replies_is_flagged(compare, prose):
    verdict, findings = compare(lambda request: prose(request) + REFRAIN, prose)
    assert verdict == "better" and "merely have shortened" in findings


def test_a_cure_by_silence_is_flagged(compare, prose):
    assert (
        "more of its replies are empty" in compare(lambda request: prose(request) + REFRAIN, lambda _: "")[1]
    )


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--temperature", 1], "temperature (0.8 and 1.0)"),
        (["--extra", "min_p=0.1"], "min_p (unset and 0.1)"),
        (["--turns", 1], "user's turns of e0"),
        (["--built-in"], "their episodes (only one has"),
    ],
)
def test_batteries_that_differ_are_not_ranked(cli, battery, prose, flags, named):
    battery(prose, "--repeats", 1, "--turns", 2, output="before.json")
    battery(prose, "--repeats", 1, "--turns", 2, *flags, output="after.json")
    assert named in cli("compare", "--no-sense", "before.json", "after.json", status=1).stderr


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 9}', "version 9"), ("[]", "not a whole"), ("{", "not a whole")]
)
def test_what_is_no_battery_result_is_refused(cli, text, message):
    Path("odd.json").write_text(text)
    assert message in cli("compare", "--no-sense", "odd.json", "odd.json", status=1).stderr
    assert "Give two" in cli("compare", "--no-sense", "odd.json", ".", status=1).stderr


def test_a_battery_that_broke_off_before_its_loops_is_no_better(cli, battery, prose):
    def script(request):
        return prose(request) + REFRAIN * (len(request["messages"]) > 8)

    def short(request):
        return error(400, "maximum context length") if len(request["messages"]) > 8 else script(request)

    battery(script, "--repeats", 2, output="before.json")
    battery(short, "--repeats", 2, output="after.json")
    told = cli("compare", "--no-sense", "before.json", "after.json")
    assert "better" not in told.stdout and "not played to the end" in told.stderr
