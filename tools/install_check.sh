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

opencv_files() {
    find env/lib/*/site-packages/{cv2,opencv*} -type f -not -name '*.pyc' -print0 | sort -z | xargs -0 cksum
}

# The contrib build, which PaddleOCR brings, loses cv2.ximgproc to any other build that is installed after it.
env/bin/pip install -q --no-compile opencv-contrib-python-headless
opencv_files > opencv-before
env/bin/pip wheel -q --no-deps -w wheels "$checkout"
env/bin/pip install -q wheels/quadnms-*.whl
opencv_files | cmp opencv-before -
env/bin/python -c "import cv2; cv2.ximgproc.thinning"

# From here on there is no OpenCV at all. Numba is the newest, tested or not.
env/bin/pip uninstall -q -y opencv-contrib-python-headless
merge_a_page
QUADNMS_STOCK_NUMBA=1 merge_a_page
env/bin/quadnms run "$checkout/data/east/page_skewed.npz" -o page.txt \
    --image "$checkout/data/images/page_skewed.jpg" --draw page.png
env/bin/python -c "import numpy, quadnms; assert len(quadnms.reference.postprocess_db(numpy.ones((9, 30)))) == 1"

# This time with the oldest Numba that we allow, and nowhere to keep a cache. Files stand where its folders would
# go, which stops even root.
env/bin/pip uninstall -q -y quadnms
rm -rf env/lib/*/site-packages/quadnms
env/bin/pip install -q --no-compile "git+file://$checkout" "numba==0.61.0; python_version < '3.14'"
touch not-a-folder
touch "$(echo env/lib/*/site-packages)/quadnms/kernels/cpu/__pycache__"
export HOME=$scratch/not-a-folder XDG_CACHE_HOME=$scratch/not-a-folder NUMBA_CACHE_DIR=''
merge_a_page
env/bin/python - <<'PY'
import numpy as np
import quadnms

batch, _ = quadnms.letterbox(np.full((9, 30), 255, np.uint8), 32)
[box] = quadnms.postprocess_db(batch[0, 0], pixel_threshold=0.9).boxes
assert box[0] == 0 and 0 < box[1] < 11, box
PY
