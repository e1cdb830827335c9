import subprocess
import sys

import pycroq


def test_the_tiny_decoder_gives_pytorchs_logits(corpus):
    script = corpus.parent / "examples/decoder/against_pytorch.py"
    ran = subprocess.run([sys.executable, script, "--tiny"], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.count("the logits differ by") == 3


def test_its_own_kernels_meet_their_contracts(corpus):
    assert pycroq.verify(corpus.parent / "examples/decoder/layer.co").ok
