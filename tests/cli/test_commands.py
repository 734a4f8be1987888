import subprocess
import sys

import pytest
import torch

from inkmend.cli.app import main
from inkmend.datasets.images import read_mask
from inkmend.runs.results import Results


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_main_job(tmp_path, capsys):
    command = "run --methods ssgr,tcsmaf --mask-ratio 20-30 --limit 3 --size 96 --metrics"
    assert main([*command.split(), "psnr,ssim,l1,lpips,edge-ssim,hfen,miou,fd-dino,kd-dino,latency"]) == 0
    table = capsys.readouterr().out
    assert max(map(len, table.splitlines())) <= 100
    assert all(word in table for word in ("ssgr", "tcsmaf", "synthetic", "Compact networks"))
    [folder] = (tmp_path / "runs").iterdir()
    summary = Results.read(folder).summary
    assert len(summary) == 20
    assert summary.value.notna().all()
    assert "data:image/" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("run --methods tcsmf", "Did you mean 'tcsmaf'?"),
        ("run", "no method is named"),
        ("run --methods telea --mask-ratio 30-20", "write 20-30"),
        ("run --methods telea --mask-ratio 95-100", "too high"),
        ("run --methods telea --dataset empty", "holds no PNG"),
        ("run --methods telea --metrics pnsr", "unknown metric"),
        ("run --methods telea --size 4", "from 16 to 4096"),
        ("run --methods telea --limit 0", "limit is 0"),
        ("run --methods telea --track guidde", "'guided'"),
        ("run --methods telea --device tpu", "unknown device"),
        ("run --methods telea --device cuda:99", "needs a CUDA GPU"),
        ("run --methods telea --bach-size 2", "unrecognized arguments"),
        ("run --methods telea@x", "has no weights"),
        ("run --methods tcsmaf@absent.safetensors", "does not exist"),
        ("run --methods ssgr+step=3", "Did you mean 'steps'?"),
        ("run --methods mine.py", "names no function"),
        ("run --methods mine.py:absent", "defines no 'absent'"),
        ("run --methods broken.py:fill", "SyntaxError"),
        ("run --config absent.toml", "absent.toml"),
        ("run --config typo.toml", "typo.toml: unknown key 'mask_ration'. Did you mean 'mask_ratio'?"),
        ("run --config mine.py", "not valid TOML"),
        ("score empty --reference empty", "holds no PNG"),
        ("masks --kind dust --count 1 --out m", "unknown mask kind"),
        ("train telea --dataset synthetic --out t", "unknown network"),
        ("train ssgr --dataset synthetic --preset huge --out t", "unknown preset"),
        ("list everything", "unknown list"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, words, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    (tmp_path / "mine.py").write_text("import os")
    (tmp_path / "broken.py").write_text("def fill(:")
    (tmp_path / "typo.toml").write_text('methods = "telea"\nmask-ration = "20-30"')
    before = set(tmp_path.iterdir())
    assert main(command.split()) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n")) == ("", 1)
    assert words in error
    assert set(tmp_path.iterdir()) == before


def test_a_failed_method_gives_status_1(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def fill(image, hole):\n    print('chatter')\n    return 1 / 0\n")
    assert main("run --methods mine.py:fill,telea --metrics psnr --limit 2 --size 32".split()) == 1
    table = capsys.readouterr().out
    assert "ZeroDivisionError" in table
    assert "chatter" not in table


def test_a_config_file_holds_a_run_and_the_command_line_wins(tmp_path):
    home = tmp_path / "project"
    home.mkdir()
    (home / "mine.py").write_text("def fill(image, hole):\n    return image\n")
    lines = [
        'methods = ["mine.py:fill"]',
        'mask-ratio = "10-20"',
        'metrics = ["l1"]',
        "limit = 2",
        "size = 32",
    ]
    (home / "run.toml").write_bytes("\r\n".join([*lines, "seed = 1", 'out = "result"']).encode("utf-8-sig"))
    assert main("run --config project/run.toml --seed 2".split()) == 0
    protocol = Results.read(home / "result").record.protocol
    assert (protocol.seed, protocol.size, protocol.cells[0].mask_ratio) == (2, 32, "10-20")


def test_masks_are_written_inside_their_bin_and_never_replaced(tmp_path):
    command = "masks --kind crack --mask-ratio 1-10 --count 3 --size 64 --out m".split()
    assert main(command) == main(command) == 0
    shares = [read_mask(path).mean() for path in (tmp_path / "m").iterdir()]
    assert len(set(shares)) == 3
    assert all(0.01 <= share < 0.1 for share in shares)
    assert main([*command, "--seed", "1"]) == 2


def test_help_and_lists_load_no_numerical_library():
    script = (
        "import sys; from inkmend.cli.app import main; main(['list']);"
        "sys.exit(' '.join({'torch', 'numpy', 'pandas'} & set(sys.modules)) or 0)"
    )
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (listed.returncode, listed.stderr) == (0, "")
    assert all(name in listed.stdout for name in ("navier-stokes", "mould", "fd-dino", "synthetic"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_run_on_cuda_names_the_card(tmp_path):
    assert main("run --methods tcsmaf --metrics lpips,latency --limit 2 --device cuda --out run".split()) == 0
    [method] = Results.read(tmp_path / "run").record.methods
    assert method.device == torch.cuda.get_device_name(0)
    assert method.peak_memory_mb > 1


def test_weights_says_what_is_missing_without_downloading(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path)
    monkeypatch.delenv("INKMEND_WEIGHTS", raising=False)
    assert main(["weights"]) == 0
    assert "missing  fid, kid, is: pt_inception" in capsys.readouterr().out
    assert not any(tmp_path.iterdir())
