"""Times the same kernels as compiled by Croq and by Choreo, the reference compiler.

    python3 bench/gpu/same_source.py FOLDER --croq PATH --choreo PATH    # builds; needs no GPU
    python3 bench/gpu/same_source.py FOLDER                              # runs what was built

Both compilers get one file: a corpus kernel with all its tensors in device memory, so that no copy
is timed, and a `main` from timed_call.h. Choreo uses fast math by default, so Croq is given it too.
"""

import argparse
import math
import os
import re
import statistics
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
CORPUS = HERE.parents[1] / "corpus"
ROWS = {"M": 32768, "N": 4096}
CUBE = {"M": 4096, "N": 4096, "K": 4096}
WORK = {
    "tutorial/1_vector_add": {"N": 1 << 27},
    "tutorial/2_gelu": ROWS,
    "tutorial/4_matmul": CUBE,
    "tutorial/5_flash_attention": {"H": 32, "S": 4096},
    "kernels/layer_norm": ROWS,
    "kernels/transpose": ROWS,
    "kernels/histogram": {"N": 1 << 29},
    "kernels/gemm_warp_specialised": CUBE,
    "kernels/gemm_persistent": CUBE,
    "kernels/gemm_cluster": CUBE,
    "kernels/gemm_split_k": CUBE,
    "kernels/double_buffer": {"K": 4096, "N": 32768},
}
COMPILERS = ("croq", "choreo")
ROUNDS = 3
SECONDS_TO_RUN = 30
TOLERANCE = 1e-2
TENSOR = r"(\w+) \[([^\]]*)\] "


def program(text: str, shape: dict[str, int]) -> str:
    """The kernel of a corpus file, with a returned tensor as its last parameter, and a `main`."""
    kernel = text[: text.index("int main()")].replace('#include "../check.h"', "")
    kernel = re.sub(r"^//@.*\n", "", kernel, flags=re.MULTILINE)  # the contract may name `result`
    head = re.search(r"__co__ \w+ (\w+)\(([^)]*)\)", kernel)
    assert head is not None
    parameters = re.findall(TENSOR + r"(\w+)", head[2])
    if returned := re.search(r"  return (\w+);\n", kernel):
        declared = re.search(TENSOR + f"({returned[1]})\\b.*\n", kernel)
        assert declared is not None
        parameters.append(declared.groups())
        kernel = kernel.replace(returned[0], "").replace(declared[0], "")
    signature = ", ".join(f"global {element} [{extents}] {name}" for element, extents, name in parameters)
    tensors = ", ".join(f"bench::on_device<choreo::{element}>({extents})" for element, extents, _ in parameters)
    return "\n".join([
        (HERE / "timed_call.h").read_text().replace("#pragma once", ""),
        kernel.replace(head[0], f"__co__ void {head[1]}({signature})"),
        "int main() {",
        *(f"  const size_t {name} = {extent};" for name, extent in shape.items()),
        f"  bench::time_call({head[1]}, {tensors});",
        "}\n",
    ])


def build(folder: Path, croq: str, choreo: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    commands = []
    for name, shape in WORK.items():
        source = folder / f"{Path(name).name}.co"
        source.write_text(program((CORPUS / f"{name}.co").read_text(), shape))
        commands.append([croq, "build", "--fast-math", str(source), "-o", str(source.with_suffix(".croq"))])
        commands.append([choreo, "-t", "cute", "-arch=sm_90a", str(source), "-o", str(source.with_suffix(".choreo"))])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for command, done in zip(commands, pool.map(subprocess.run, commands)):
            if done.returncode != 0:
                print(f"{command[-1]} was not built")


def run_once(path: Path) -> list[float]:
    """Milliseconds a call, then samples of the last tensor."""
    done = subprocess.run([path.resolve()], capture_output=True, text=True, timeout=SECONDS_TO_RUN, check=True)
    return [float(word) for word in done.stdout.split()]


def compare(source: Path) -> float | None:
    try:
        rounds = [[run_once(source.with_suffix(f".{name}")) for name in COMPILERS] for _ in range(ROUNDS)]
    except (OSError, ValueError, subprocess.SubprocessError) as failure:
        print(f"{source.stem:24} {failure}", flush=True)
        return None
    ours, theirs = (statistics.median(run[0] for run in runs) for runs in zip(*rounds))
    our_samples, their_samples = (run[1:] for run in rounds[0])
    margin = TOLERANCE * max(abs(sample) for sample in our_samples)
    agree = all(math.isclose(a, b, abs_tol=margin) for a, b in zip(our_samples, their_samples, strict=True))
    print(f"{source.stem:24} {ours:8.3f} ms against {theirs:8.3f}  ratio {theirs / ours:.3f}"
          f"{'' if agree else '  the results differ, so it is not counted'}", flush=True)
    return theirs / ours if agree else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--croq", default="croq")
    parser.add_argument("--choreo")
    arguments = parser.parse_args()
    if arguments.choreo:
        build(arguments.folder, arguments.croq, arguments.choreo)
        return
    ratios = [ratio for source in sorted(arguments.folder.glob("*.co")) if (ratio := compare(source))]
    if not ratios:
        parser.error("no kernel ran under both compilers")
    print(f"geometric mean of {len(ratios)}: {statistics.geometric_mean(ratios):.3f}; least {min(ratios):.3f}")


if __name__ == "__main__":
    main()
