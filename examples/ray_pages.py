"""Post-process a folder of EAST maps with Ray Data, into a Parquet table with one row for each page.

    python examples/ray_pages.py data/east regions/
    python examples/ray_pages.py /mnt/maps /mnt/regions --address auto

It needs `pip install ".[ray]"`, in the clone. Every node must see both folders. A page that cannot be
read gets a row with its `error`, the others are done, and the exit status is 1.
"""

import argparse
import contextlib
import os
import site
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

import quadnms
from quadnms.io import read_maps

# Declared, because a batch of blank pages would give Arrow nothing to infer the types from.
SCHEMA = pa.schema(
    {
        "path": pa.string(),
        "quads": pa.list_(pa.list_(pa.float32())),
        "scores": pa.list_(pa.float32()),
        "error": pa.string(),
    }
)


def find_regions(batch: pa.Table, iou_threshold: float) -> pa.Table:
    """Runs in a worker, which reads its own maps: only paths and regions cross the network."""
    rows = []
    for path in batch["path"].to_pylist():
        try:
            maps = read_maps(path)
            if "geometry" not in maps:
                raise ValueError(f"{path}: expected EAST maps, got a DB map")
            found = quadnms.postprocess_east(maps["score"], maps["geometry"], iou_threshold=iou_threshold)
        except (ValueError, OSError) as error:
            rows.append({"path": path, "error": str(error)})
            continue
        for page in found.per_image():
            rows.append({"path": path, "quads": page.quads.reshape(-1, 8).tolist(), "scores": page.scores})
    return pa.Table.from_pylist(rows, SCHEMA)


@contextlib.contextmanager
def ray_session(address: str | None, n_cpus: int | None) -> Iterator[Any]:
    """Join the cluster at `address`, or start an instance that talks to nothing outside this machine."""
    with tempfile.TemporaryDirectory() as home:
        options: dict[str, Any] = {"address": address}
        if address is None:
            # Even with usage statistics off, Ray asks the clouds' metadata servers where it is running,
            # unless its home folder has this file.
            Path(home, "ray_bootstrap_config.yaml").write_text("{}")
            os.environ.update(HOME=home, PYTHONUSERBASE=site.getuserbase(), RAY_USAGE_STATS_ENABLED="0")
            # Despite the name, this keeps Ray on 127.0.0.1 on every system. It is read at import.
            os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
            options = {
                "address": "local",
                "include_dashboard": False,
                "num_cpus": n_cpus,
                "num_gpus": 0,
                "resources": {"TPU": 0},  # or else Ray may ask Google's metadata server about them
                "object_store_memory": 200 << 20,
            }
        import ray

        with ray.init(**options):
            yield ray


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("maps", type=Path, help="a folder of .npz files with `score` and `geometry`")
    parser.add_argument("output", type=Path, help="a new or empty folder")
    parser.add_argument("--iou-threshold", type=float, default=0.3)
    parser.add_argument("--address", help="a running Ray cluster; default: start a local one")
    parser.add_argument("--cpus", type=int, help="workers of a local one; default: one for each core")
    options = parser.parse_args()
    paths = [{"path": str(path)} for path in sorted(options.maps.resolve().rglob("*.npz"))]
    if not paths:
        parser.error(f"{options.maps} has no .npz file")
    if options.output.exists() and (options.output.is_file() or any(options.output.iterdir())):
        parser.error(f"{options.output} is not an empty folder")

    with ray_session(options.address, options.cpus) as ray:
        pages = ray.data.from_items(paths).map_batches(
            find_regions,
            batch_format="pyarrow",
            batch_size=None,
            fn_kwargs={"iou_threshold": options.iou_threshold},
        )
        pages.write_parquet(str(options.output.resolve()))

    import pyarrow.parquet

    n_pages = n_regions = n_failed = 0
    for part in options.output.glob("*.parquet"):
        for row in pyarrow.parquet.read_table(part, columns=["path", "scores", "error"]).to_pylist():
            if row["error"]:
                print(f"{row['path']!r} failed: {row['error']!r}", file=sys.stderr)
                n_failed += 1
            else:
                n_pages, n_regions = n_pages + 1, n_regions + len(row["scores"])
    print(f"{n_regions} regions on {n_pages} pages, in {options.output}")
    return 1 if n_failed else 0


if __name__ == "__main__":
    sys.exit(main())
