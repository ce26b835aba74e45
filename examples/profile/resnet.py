"""ResNet inference in six steps, each of which follows the advice that `exastep profile` gives for the one before.

    exastep profile -- python3 resnet.py single     # then batched, pinned, stream, half and graph
    python3 resnet.py                               # every step, with its images a second

Needs PyTorch and torchvision. Weights and images are random, so nothing is downloaded.
"""

import argparse
import copy
import sys
import time
from collections.abc import Callable, Iterator

import torch
import torchvision
from torch import Tensor

IMAGES = 512
BATCH = 64

Network = Callable[[Tensor], Tensor]
Pass = Callable[[], Tensor]  # Goes once through the images, and returns their scores.


def single(network: Network, images: Tensor) -> Pass:
    """One image at a time: a copy from pageable memory, a launch for each layer, and a wait for the answer."""
    return lambda: torch.cat([network(image.cuda()).cpu() for image in images.split(1)])


def batched(network: Network, images: Tensor) -> Pass:
    """A launch serves a whole batch, and the answers stay on the GPU."""
    return lambda: torch.cat([network(batch.cuda()) for batch in images.split(BATCH)])


def pinned(network: Network, images: Tensor) -> Pass:
    """The GPU fetches pinned memory by itself, at the bus's full speed, while the host goes on."""
    images = images.pin_memory()
    return lambda: torch.cat([network(batch.cuda(non_blocking=True)) for batch in images.split(BATCH)])


def stream(network: Network, images: Tensor) -> Pass:
    """A second stream brings the next batch while this one is worked on."""
    images = images.pin_memory()
    copies = torch.cuda.Stream()
    buffers = [torch.empty_like(images[:BATCH], device="cuda") for _ in range(2)]
    used = [torch.cuda.Event() for _ in buffers]

    def batches() -> Iterator[Tensor]:
        for number, batch in enumerate(images.split(BATCH)):
            turn = number % 2
            copies.wait_event(used[turn])
            with torch.cuda.stream(copies):
                buffers[turn].copy_(batch, non_blocking=True)
            torch.cuda.current_stream().wait_stream(copies)
            yield buffers[turn]
            used[turn].record()

    return lambda: torch.cat([network(batch) for batch in batches()])


def in_half_precision(network: Network) -> Network:
    """Tensor cores want 16-bit numbers, with the channels last."""
    narrow = copy.deepcopy(network).to(dtype=torch.float16, memory_format=torch.channels_last)
    return lambda batch: narrow(batch.to(dtype=torch.float16, memory_format=torch.channels_last))


def as_graph(network: Network, example: Tensor) -> Network:
    """One launch replays all the layers. A graph reads and writes the addresses that it was captured with."""
    given = example.cuda()
    network(given)
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        scores = network(given)

    # The graph does not own the weights, so the network must stay alive with it.
    def replay(batch: Tensor, _kept_alive: Network = network) -> Tensor:
        given.copy_(batch)
        captured.replay()
        return scores.clone()

    return replay


def half(network: Network, images: Tensor) -> Pass:
    return stream(in_half_precision(network), images)


def graph(network: Network, images: Tensor) -> Pass:
    return stream(as_graph(in_half_precision(network), images[:BATCH]), images)


STEPS = {step.__name__: step for step in (single, batched, pinned, stream, half, graph)}


def make_problem() -> tuple[Network, Tensor, Tensor]:
    """The network, the images, and their scores in full single precision."""
    torch.manual_seed(1)
    network = torchvision.models.resnet18().eval().cuda()
    # Each image has its own colour and contrast. Plain noise would give them all nearly the same scores.
    images = torch.rand(IMAGES, 3, 224, 224) * torch.rand(IMAGES, 3, 1, 1) * 4 + torch.randn(IMAGES, 3, 1, 1)
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        return network, images, network(images.cuda()).cpu()


def measure(name: str, one_pass: Pass, expected: Tensor, seconds: float) -> bool:
    """Prints a step's speed. Returns whether every image got its own scores."""
    one_pass()
    torch.cuda.synchronize()
    passes = 0
    with torch.cuda.nvtx.range(name):
        start = time.perf_counter()
        while passes == 0 or time.perf_counter() - start < seconds:
            scores = one_pass()
            passes += 1
        torch.cuda.synchronize()
        taken = time.perf_counter() - start
    scores = scores.cpu().float()
    error = float(((scores - expected).norm(dim=1) / expected.norm(dim=1)).max())
    is_right = error < 0.01 and torch.equal(torch.cdist(scores, expected).argmin(dim=1), torch.arange(IMAGES))
    print(f"{name:8} {passes * IMAGES / taken:8.0f} images/s   error {error:.1e}   {'right' if is_right else 'WRONG'}")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", nargs="?", choices=list(STEPS), help="the default is all of them")
    parser.add_argument("--seconds", type=float, default=1.0, help="how long each step is timed")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("resnet.py: PyTorch finds no GPU; run it on a machine with one, with a CUDA build of PyTorch")
    with torch.no_grad():
        network, images, expected = make_problem()
        names = [arguments.step] if arguments.step else list(STEPS)
        verdicts = [measure(name, STEPS[name](network, images), expected, arguments.seconds) for name in names]
    return 0 if all(verdicts) else 3


if __name__ == "__main__":
    sys.exit(main())
