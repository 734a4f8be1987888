import subprocess
import sys
import textwrap

import pytest
import torch

from inkmend.baselines.training.sdm_recipe import SDM
from inkmend.core.errors import BadInput
from inkmend.datasets.images import write_image
from inkmend.datasets.synthetic import paint
from inkmend.methods.networks.checkpoint import read_card
from inkmend.methods.ssgr import presets as ssgr
from inkmend.methods.tcsmaf import network as tcsmaf
from inkmend.methods.training.job import Job
from inkmend.methods.training.loop import train
from inkmend.methods.training.parallel import share_out
from inkmend.methods.training.plan import per_device

# A file of its own, because the launcher's processes import the function that they run.
SCRIPT = """
    import psutil, sys, torch
    from inkmend.core.errors import BadInput
    from inkmend.methods.training.parallel import average_gradients, launch, rank

    def work(device):
        torch.manual_seed(0)
        layer, inputs = torch.nn.Linear(3, 2), torch.randn(2, 5, 3)
        whole = torch.autograd.grad(layer(inputs).square().mean(), layer.weight)[0]
        layer(inputs[rank()]).square().mean().backward()
        average_gradients(list(layer.parameters()))
        torch.testing.assert_close(layer.weight.grad, whole)
        process = psutil.Process()
        connections = process.net_connections() if psutil.version_info >= (6,) else process.connections()
        assert {each.laddr.ip for each in connections} <= {"127.0.0.1", "::1"}
        torch.distributed.barrier()
        if rank():
            raise BadInput("the second process objects")
        torch.distributed.barrier()

    if __name__ == "__main__":
        try:
            launch(work, [torch.device("cpu")] * 2)
        except BadInput as error:
            print(error)
"""


def test_gradients_are_those_of_the_joint_batch_and_an_error_ends_every_process(tmp_path):
    (tmp_path / "pair.py").write_text(textwrap.dedent(SCRIPT))
    done = subprocess.run(
        [sys.executable, "pair.py"], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert done.stdout == "the second process objects\n", done.stderr


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_two_processes_train_one_network(device, tmp_path):
    if device == "cuda" and torch.cuda.device_count() < 2:
        pytest.skip("needs two CUDA GPUs")
    for seed in range(3):
        write_image(tmp_path / "paintings" / f"{seed}.png", paint(seed, 64).image)
    job = Job(
        method="pconv",
        dataset=str(tmp_path / "paintings"),
        out=tmp_path / "out",
        steps=3,
        device=device,
        devices=2,
        changes={"phases.*.batches": {"count": 4, "side": 32}},
    )
    card = read_card(train(job, validations=1), "pconv")
    assert card.steps == 3
    assert card.settings["phases"][0]["batches"]["count"] == 2
    assert card.device.startswith("2 x ")
    assert "--devices 2" in card.command
    with pytest.raises(BadInput, match="another number of devices"):
        train(job.model_copy(update={"devices": 1}))


def test_the_devices_share_the_presets_batch(capsys):
    assert per_device(ssgr.PRESETS["paper"], 4).batches.count == 2
    sdm = per_device(SDM["gpu"], 4)
    assert (sdm.batches.count, sdm.whole, sdm.batches.side) == (8, 3, 160)
    assert not capsys.readouterr().err
    closing = per_device(tcsmaf.PRESETS["compact"], 4).phases[-1]
    assert (closing.batches.count, closing.judged_crops) == (2, 1)
    assert "batches.count is rounded up from 6 to 8" in capsys.readouterr().err


def test_more_gpus_than_there_are_is_refused():
    with pytest.raises(BadInput, match="--devices 64 needs as many GPUs"):
        share_out(torch.device("cuda", 0), 64)
