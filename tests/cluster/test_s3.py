import os
import pickle
import signal
import socket
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from dllm import DllmError
from dllm.files import absolute, check_writable, exists, files_in, filesystem, is_folder, local_copy, replacing, shared
from dllm.files.s3 import S3Location, Store
from tests.cluster.fixtures import addresses

OLD = {"dllm.json": "old", "students/ids": "old", "weights": "old"}
NEW = {"dllm.json": "newer", "é #1/a+b%20c": "newer", "weights": "newer"}


def write(location, files):
    with replacing(location) as draft:
        for name, text in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_text(text)


def read(location):
    with local_copy(location) as copy:
        return {name: (copy / name).read_text() for name in files_in(copy)}


@pytest.fixture(params=["disk", "s3"])
def root(request, tmp_path):
    return request.getfixturevalue("s3_bucket") if request.param == "s3" else str(tmp_path)


def test_the_test_server_stays_on_loopback(s3_server):
    assert addresses(s3_server.process) == {"127.0.0.1"}


def test_a_folder_is_replaced_whole_and_its_neighbours_stay(root):
    target = f"{root}/model"
    check_writable(target)
    assert (exists(target), files_in(target), files_in(root)) == (False, [], [])
    write(f"{target}2", OLD)
    write(target, OLD)
    write(f"{target}/", NEW)
    assert is_folder(target)
    assert (read(target), read(f"{target}2")) == (NEW, OLD)
    assert files_in(root) == sorted([f"model/{name}" for name in NEW] + [f"model2/{name}" for name in OLD])


def test_a_file_keeps_its_name_and_survives_a_failed_write(root):
    target = f"{root}/out/rows.csv"
    with replacing(target) as draft:
        draft.write_text("kept")
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    with local_copy(target) as copy:
        assert (copy.name, copy.read_text()) == ("rows.csv", "kept")
    assert exists(target) and not is_folder(target)
    with pytest.raises(DllmError, match="Can't write"):
        write(target, NEW)
    with pytest.raises(DllmError, match="Can't write"), replacing(f"{root}/out") as draft:
        draft.write_text("rows")
    assert read(root) == {"out/rows.csv": "kept"}


def test_a_writer_that_dies_at_any_step_leaves_the_old_folder_or_the_new(s3_bucket, monkeypatch):
    def dying(step):
        def run(*arguments):
            if next(steps) >= last:
                raise OSError("the connection was lost")
            return step(*arguments)

        return run

    seen = []
    for last in range(8):  # The archive, two kinds of deletion and three files make six steps.
        target, steps = f"{s3_bucket}/{last}", count()
        write(target, OLD)
        with monkeypatch.context() as patch:
            patch.setattr(S3Location, "_upload", dying(S3Location._upload))
            patch.setattr(Store, "delete_file", dying(Store.delete_file))
            try:
                write(target, NEW)
            except DllmError:
                seen.append(read(target))
        assert files_in(target) == sorted(read(target))
        write(target, {"only": "this"})
        assert read(target) == {"only": "this"}
    assert seen == [OLD, *[NEW] * 5]


UPLOADS = """
import sys
from dllm.files import replacing

with replacing(sys.argv[1]) as draft:
    with draft.open("wb") as file:
        file.truncate(200 * 2**20)
    print(flush=True)
"""


@pytest.mark.full
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_upload_that_is_cut_off_leaves_no_half_file(s3_bucket, tmp_path, how):
    store, path = filesystem(target := f"{s3_bucket}/big")
    with replacing(target) as draft:
        draft.write_text("old")
    command = [sys.executable, "-c", UPLOADS, target]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as writer:
        writer.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            writer.wait(0.2)
        writer.send_signal(how)
    assert store.get_file_info(path).size in (3, 200 * 2**20)


def test_a_folder_that_is_replaced_while_it_is_read_is_read_again(s3_bucket, monkeypatch):
    write(target := f"{s3_bucket}/model", OLD)
    download = S3Location._download

    def overtaken(self, path, file):
        download(self, path, file)
        if path.endswith("ids"):
            write(target, NEW)

    monkeypatch.setattr(S3Location, "_download", overtaken)
    assert read(target) == NEW


def test_errors_name_the_url_and_the_cause(s3_bucket, closed_port, monkeypatch):
    write(f"{s3_bucket}/data", OLD)
    with pytest.raises(DllmError, match=f"^{s3_bucket}/data/weights is odd"), local_copy(f"{s3_bucket}/data") as copy:
        raise DllmError(f"{copy / 'weights'} is odd")
    assert not copy.exists()
    with pytest.raises(DllmError, match=f"nothing at {s3_bucket}/absent"):
        read(f"{s3_bucket}/absent")
    with pytest.raises(DllmError, match="whole bucket"):
        write("s3://tests/", OLD)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(DllmError, match=r"Can't write s3://.*credentials") as refusal:
        check_writable(f"{s3_bucket}/model")
    assert "hunter2" not in str(refusal.value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
    with pytest.raises(DllmError, match=r"Can't read s3://.*AWS_ENDPOINT_URL"):
        read(f"{s3_bucket}/data")


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:hunter2@bucket/model",
        "s3://key:hunter2/x@bucket/model",
        "s3://bucket/model?signature=hunter2",
        "https://me:hunter2@localhost/model",
        "s3:///hunter2",
        Path("s3://bucket/hunter2"),
    ],
)
def test_a_url_that_may_hold_a_secret_is_refused_and_not_repeated(url):
    with pytest.raises(DllmError, match="s3://BUCKET/KEY") as refusal:
        absolute(url)
    assert "hunter2" not in str(refusal.value)


def test_shared_storage_is_dllm_home_unless_it_is_set(dllm_home, monkeypatch):
    assert shared("runs", "a") == f"{dllm_home}/runs/a"
    monkeypatch.setenv("DLLM_STORAGE", "s3://bucket/dllm/")
    assert shared("runs", "a") == "s3://bucket/dllm/runs/a"


ELSEWHERE = """
import os, pickle, sys

store, path = pickle.load(sys.stdin.buffer)
assert os.environ["AWS_EC2_METADATA_DISABLED"] == "true"
try:
    store.get_file_info(path)
except OSError as error:
    print(error)
"""


def test_a_store_sent_to_another_node_holds_no_secret_and_asks_no_metadata_service(s3_bucket, tmp_path):
    sent = pickle.dumps(filesystem(s3_bucket))
    assert os.environ["AWS_SECRET_ACCESS_KEY"].encode() not in sent
    with socket.create_server(("127.0.0.1", 0)) as service:
        address = f"http://127.0.0.1:{service.getsockname()[1]}"
        environment = {"HOME": str(tmp_path), "AWS_EC2_METADATA_SERVICE_ENDPOINT": address}
        done = subprocess.run([sys.executable, "-c", ELSEWHERE], input=sent, env=environment, capture_output=True)
        assert b"ACCESS_DENIED" in done.stdout, done.stderr
        service.setblocking(False)
        with pytest.raises(BlockingIOError):
            service.accept()
