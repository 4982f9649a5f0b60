"""The peer of dedup.py: datatrove's four MinHash stages, from shards/ to kept/. Usage: minhash.py CORES"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter


def main(cores: int) -> None:
    reader, writer = JsonlReader("shards"), JsonlWriter("kept", compression=None)
    stages = [
        ([reader, minhash.MinhashDedupSignature("signatures")], cores),
        ([minhash.MinhashDedupBuckets("signatures", "buckets")], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster("buckets", "removals")], 1),
        ([reader, minhash.MinhashDedupFilter("removals"), writer], cores),
    ]
    for pipeline, tasks in stages:
        LocalPipelineExecutor(pipeline, tasks=tasks, workers=min(cores, tasks), start_method="fork").run()


if __name__ == "__main__":
    main(int(sys.argv[1]))
