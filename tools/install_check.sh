#!/usr/bin/env bash
# Install from a built wheel and from a git URL, without torch, and merge a page from outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
"${PYTHON:-python3}" -m venv env

merge_a_page() {
    env/bin/python - "$checkout/data/east/receipt.npz" <<'PY'
import importlib.util, sys
import numpy as np
import quadnms

assert "site-packages" in quadnms.__file__
assert not importlib.util.find_spec("torch") and not importlib.util.find_spec("kernels")
page = np.load(sys.argv[1])
regions = quadnms.postprocess_east(page["score"], page["geometry"], iou_threshold=0.3)
np.testing.assert_allclose(regions.quads, page["merged_quads"], atol=0.01)
print(len(regions), "regions")
PY
}

env/bin/pip wheel -q --no-deps -w wheels "$checkout"
env/bin/pip install -q wheels/quadnms-*.whl
merge_a_page

# This time nowhere can take a cache. Files stand where its folders would go, which stops even root.
env/bin/pip uninstall -q -y quadnms
rm -rf env/lib/*/site-packages/quadnms
env/bin/pip install -q --no-compile "git+file://$checkout"
touch not-a-folder
for folder in env/lib/*/site-packages/quadnms/kernels/cpu/*/; do touch "$folder/__pycache__"; done
HOME=$scratch/not-a-folder XDG_CACHE_HOME=$scratch/not-a-folder NUMBA_CACHE_DIR='' merge_a_page
