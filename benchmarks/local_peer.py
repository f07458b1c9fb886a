"""lm-evaluation-harness's side of local.py, run in its own environment: a JSON line in, one out."""

import json
import sys
import time
from functools import cache

from lm_eval.api.instance import Instance
from lm_eval.models.huggingface import HFLM


class Peer(HFLM):
    """The hf back end, which can also tokenise a choice apart from its prompt, as BIG-bench does.

    Left to itself it moves a prompt's last space onto the choice, and so scores other tokens.
    """

    keeps_apart = True

    def _encode_pair(self, context, continuation):
        if not self.keeps_apart:
            return super()._encode_pair(context, continuation)
        return self.tok_encode(context), self.tok_encode(continuation, add_special_tokens=False)


@cache
def load(folder, precision, device):
    return Peer(pretrained=folder, dtype=precision, device=device)


def main():
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        job = json.loads(line)
        peer = load(job["folder"], job["precision"], job["device"])
        peer.batch_size_per_gpu, peer.keeps_apart = job["batch_size"], job["keeps_apart"]
        requests = [Instance("loglikelihood", {}, tuple(pair), 0) for pair in job["pairs"]]
        wall, cpu = time.perf_counter(), time.process_time()
        values = [value for value, _ in peer.loglikelihood(requests, disable_tqdm=True)]
        seconds = time.perf_counter() - wall, time.process_time() - cpu
        print(json.dumps([values, *seconds]), file=answers, flush=True)


if __name__ == "__main__":
    main()
