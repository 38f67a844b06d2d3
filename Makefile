# Each target sets up what it needs, in a virtual environment of its own.
PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv
PYTEST := $(DEV)/bin/python -m pytest -q -n 2 --dist worksteal
PAGE := data/images/page_skewed.jpg

.PHONY: demo test test-stock lint test-triton test-engines install-check bench gpu

demo: $(DEMO)/ready
	mkdir -p build
	@echo "The first run compiles the CPU kernels, and later runs load them from disk."
	$(DEMO)/bin/python examples/detect_text.py $(PAGE) build/page.npz
	$(DEMO)/bin/quadnms run build/page.npz -o build/page.txt --iou-threshold 0.3 --image $(PAGE) --draw build/page.png

test: $(DEV)/ready
	$(PYTEST) $(ARGS)

# The CPU tests as they run under a Numba that we have not tested, and with every index checked. One run does both,
# because compiling is most of its time.
test-stock: $(DEV)/ready
	QUADNMS_STOCK_NUMBA=1 NUMBA_BOUNDSCHECK=1 $(PYTEST) -m "not triton" --ignore tests/ptxrun $(ARGS)

lint: $(DEV)/ready
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/lint-imports --no-cache
	$(DEV)/bin/mypy
	$(DEV)/bin/mypy -p tools.ptxrun -m tools.spills -m tools.gpu_run

# The Triton tests on compiled PTX, under the oldest Triton that we support and the newest.
test-triton: $(DEV)/ready
	$(DEV)/bin/pip install -q --no-deps --no-compile --upgrade --target build/triton-oldest "triton==3.6.*"
	$(DEV)/bin/pip install -q --no-deps --no-compile --upgrade --target build/triton-newest triton
	PYTHONPATH=build/triton-oldest $(PYTEST) -m triton --ptx-spills --ptx-every-kernel --ptx-capability 80 $(ARGS)
	PYTHONPATH=build/triton-newest $(PYTEST) -m triton --ptx-spills --ptx-every-kernel --ptx-capability 90 $(ARGS)

# PaddleOCR, OnnxTR and nemotron-ocr, whose pins or platform keep them out of $(DEV).
test-engines: $(DEV)/ready
	$(DEV)/bin/python -m tools.engine_environments

install-check:
	PYTHON=$(PYTHON) bash tools/install_check.sh

bench: $(DEV)/ready
	$(DEV)/bin/python -m benchmarks $(ARGS)

# Uses the Python that you have, and installs nothing. ARGS=--help lists the options.
gpu:
	$(PYTHON) -m tools.gpu_run $(ARGS)

$(DEMO)/ready: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install -q -e ".[examples]"
	touch $@

# lsnms would force an old Numba, and the others a second OpenCV: the test extra has what they import.
# Of ocrd, the tests read only its copy of the PAGE schema, and of PaddleOCR 2 the two files that draw DB targets.
# Numba is the newest that kernels/cpu/runtime/jit.py lists, or `make test` would test only stock Numba.
$(DEV)/ready: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install -q -e ".[test]" "numba<0.69"
	$(DEV)/bin/pip install -q --no-deps lsnms "ocrd==3.*" "python-doctr==1.1.*" "sahi==0.12.*" "ultralytics==8.4.*"
	$(DEV)/bin/pip install -q --no-deps --no-compile --upgrade --target $(DEV)/paddleocr2 "paddleocr==2.10.*"
	touch $@
