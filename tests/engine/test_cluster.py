"""Ray and S3, each for real, on loopback alone."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import COMMAND, read, write

ISOLATED = ["unshare", "-rn", "bash", "-c", 'ip link set lo up && exec "$@"', "_"]


def test_ray_gives_the_same_bytes_though_a_worker_is_killed(cli, writer):
    pytest.importorskip("ray")
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("Ray is only started inside a network namespace, which needs unshare and ip")
    write("dump.jsonl", writer.dump(500, 6000))
    Path("checked.txt").write_text("7\n")
    arguments = ["clean", "dump.jsonl", "--false-alarms", "checked.txt"]
    cli(*arguments, "-o", "local.jsonl", "--workers", 1, "--state", "local-state")

    with tempfile.TemporaryDirectory() as home:  # short, since Ray's sockets lie in it
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        quiet = {"HOME": home, "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        script = [
            sys.executable,
            Path(__file__).with_name("on_ray.py"),
            *COMMAND,
            *arguments,
            "-o",
            "ray.jsonl",
        ]
        done = subprocess.run([*ISOLATED, *script], env=os.environ | quiet, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == {"killed": 1}
    assert len(read("ray.dropped.jsonl")) == 50
    for name in ("jsonl", "dropped.jsonl"):
        assert Path(f"ray.{name}").read_bytes() == Path(f"local.{name}").read_bytes()


def test_an_address_where_nothing_listens_is_refused_at_once(cli, writer):
    pytest.importorskip("ray")
    write("dump.jsonl", writer.dump(2, 50))
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{held.getsockname()[1]}", "local"):
            result = cli("dedup", "dump.jsonl", "-o", "out.jsonl", "--ray", address, status=1)
            assert f"Cannot reach Ray at {address}" in result.stderr


@pytest.fixture
def store(monkeypatch, tmp_path):
    s3fs, moto = pytest.importorskip("s3fs"), pytest.importorskip("moto.server")
    server = moto.ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    settings = {
        "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    yield s3fs.S3FileSystem(skip_instance_cache=True)
    s3fs.S3FileSystem.clear_instance_cache()
    server.stop()


def test_s3_is_read_and_written_like_a_folder(cli, writer, store):
    rows = writer.dump(20, 200)
    store.mkdir("dumps")
    for name, part in {"a.jsonl": rows[:10], "b.jsonl": rows[10:]}.items():
        store.put(write(f"raw/{name}", part), f"dumps/raw/{name}")

    cli("clean", "s3://dumps/raw", "-o", "s3://dumps/clean.jsonl")
    cli("clean", "raw", "-o", "clean.jsonl")
    for name in ("clean.jsonl", "clean.dropped.jsonl"):
        assert store.cat(f"dumps/{name}") == Path(name).read_bytes() != b""

    cli("run", "stories", "s3://dumps/raw/*.jsonl", "-o", "s3://dumps/out")
    assert {"train.jsonl", "val.jsonl", "report.html"} <= {
        Path(key).name for key in store.ls("dumps/out", refresh=True)
    }
    assert (
        "s3://dumps/absent.jsonl" in cli("clean", "s3://dumps/absent.jsonl", "-o", "x.jsonl", status=1).stderr
    )


def test_workers_keep_their_shards_in_s3(cli, writer, store):
    store.mkdir("shared")
    for name in "ab":
        store.put(write(f"raw/{name}.jsonl", writer.dump(60, 1000)), f"shared/raw/{name}.jsonl")
    remote = (
        "clean",
        "s3://shared/raw",
        "-o",
        "remote.jsonl",
        "--store",
        "s3://shared/cache",
        "--workers",
        2,
    )
    cli(*remote)
    assert not Path(".rejoinder/cache/pieces").exists() and "(cached)" in cli(*remote).stderr
    cli("clean", "raw", "-o", "local.jsonl")
    assert read("remote.jsonl") == read("local.jsonl") != []


def test_a_file_of_the_users_own_in_s3_is_not_replaced(cli, writer, store):
    store.mkdir("own")
    store.pipe_file("own/train.jsonl", b"mine")
    said = cli("run", "stories", write("in.jsonl", writer.dump(5, 50)), "-o", "s3://own", status=1).stderr
    assert "s3://own/train.jsonl is not Rejoinder's" in said
