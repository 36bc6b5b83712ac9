"""GIL release, SIGINT, forking, the command and the type stubs."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lyricknn
import pytest
from conftest import CLI_PATH, REPO, run_cli

SCRIPT_PRELUDE = f"""
import os, signal, sys, threading, time
from pathlib import Path
import lyricknn
files = sorted(Path({str(REPO / "genres")!r}).glob("*/*.txt"))
texts, genres = [file.read_text() for file in files], [file.parent.name for file in files]
"""
# A Python thread sends the signal after the job has started its threads, which requires the job to release the GIL.
SIGINT_SCRIPT_TEMPLATE = """
def count_threads():
    return len(os.listdir("/proc/self/task"))

def send_sigint():
    while count_threads() <= idle_thread_count + 1:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
{setup_code}
time.sleep(0.2)
idle_thread_count = count_threads()
threading.Thread(target=send_sigint).start()
try:
    {long_running_call}
except KeyboardInterrupt:
    while count_threads() > idle_thread_count:
        time.sleep(0.01)
    print("stopped", lyricknn.classify(texts)[0].genre)
"""


def run_python(script):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT_PRELUDE + script], capture_output=True, text=True, timeout=300, check=False
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize(
    ("setup_code", "long_running_call"),
    [
        ("", "lyricknn.classify([''.join(texts)] * 1_000_000)"),
        ("", "lyricknn.mood([''.join(texts)] * 1_000_000)"),
        ("", "lyricknn.explain([''.join(texts)] * 1_000_000)"),
        ("network = lyricknn.Classifier('han')", "network.fit(texts, genres)"),
    ],
)
def test_sigint_cancels_job_and_package_remains_usable(setup_code, long_running_call):
    assert (
        run_python(SIGINT_SCRIPT_TEMPLATE.format(setup_code=setup_code, long_running_call=long_running_call))
        == "stopped country\n"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_forked_child_runs_jobs_after_parent():
    script = """
import multiprocessing

def fit_and_query(_):
    classifier = lyricknn.Classifier("cosine").fit(texts, genres)
    return lyricknn.classify(texts, model=classifier)["confidence"], lyricknn.similar(texts[:9])["score"]

parent_result = fit_and_query(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.map(fit_and_query, [0]) == [parent_result])
"""
    assert run_python(script) == "True\n"


def test_threads_share_classifier(corpus, fitted_classifier):
    with ThreadPoolExecutor(3) as pool:
        predictions = [labels.tolist() for labels in pool.map(fitted_classifier.predict, [corpus.lyrics] * 3)]
    assert predictions == [fitted_classifier.predict(corpus.lyrics).tolist()] * 3


def test_classify_imports_no_dependencies():
    script = "lyricknn.classify(texts[0]); print({'numpy', 'pandas', 'sklearn'} & set(sys.modules))"
    assert run_python(script) == "set()\n"


def test_cli_reports_version_and_exit_codes():
    assert run_cli("--version") == f"lyricknn {lyricknn.__version__}\n"
    for arguments, exit_code in [
        (["classify", b"absent\xff.txt"], 1),
        (["classify", "-m", "absent"], 2),
        (["clasify"], 2),
    ]:
        assert (
            subprocess.run([CLI_PATH, *arguments], input="", capture_output=True, check=False).returncode == exit_code
        )


def test_sigint_terminates_cli():
    # A background process ignores SIGINT, and the child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen([CLI_PATH, "classify", "-"], **pipes) as process:
        # This exceeds the pipe buffer, so the write returns only after the command has started reading.
        process.stdin.write(b"la " * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


def test_stub_matches_extension_module(tmp_path):
    (tmp_path / "mypy.ini").write_text("[mypy]\nignore_missing_imports = True\n")
    command = [sys.executable, "-m", "mypy.stubtest", "lyricknn._native", "--mypy-config-file", "mypy.ini"]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stdout
