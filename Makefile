# Each target sets up what it needs, in a virtual environment of its own.
PYTHON ?= python3
DEMO := .venv-demo
DEV := .venv
PAGE := data/images/page_skewed.jpg

.PHONY: demo test lint compile-kernels install-check bench gpu

demo: $(DEMO)/ready build/kernels-fresh
	@echo "The first run compiles the CPU kernels, and later runs load them from disk."
	$(DEMO)/bin/python examples/detect_text.py $(PAGE) build/page.npz
	$(DEMO)/bin/quadnms run build/page.npz -o build/page.txt --iou-threshold 0.3 --image $(PAGE) --draw build/page.png

test: $(DEV)/ready build/kernels-fresh
	rm -rf build/launches
	QUADNMS_RECORD_LAUNCHES=build/launches $(DEV)/bin/python -m pytest -q -n 2 --dist worksteal

lint: $(DEV)/ready
	$(DEV)/bin/ruff check .
	$(DEV)/bin/ruff format --check .
	$(DEV)/bin/mypy

# After `make test`: compile what it launched, under the oldest Triton that we support and the newest.
compile-kernels: $(DEV)/ready
	$(DEV)/bin/pip install -q --no-deps --no-compile --upgrade --target build/triton-oldest "triton==3.6.*"
	$(DEV)/bin/pip install -q --no-deps --no-compile --upgrade --target build/triton-newest triton
	PYTHONPATH=build/triton-oldest $(DEV)/bin/python -m tools.compile_kernels build/launches
	PYTHONPATH=build/triton-newest $(DEV)/bin/python -m tools.compile_kernels build/launches

install-check:
	PYTHON=$(PYTHON) bash tools/install_check.sh

bench: $(DEV)/ready build/kernels-fresh
	$(DEV)/bin/python -m benchmarks $(ARGS)

# Uses the Python that you have, and installs nothing.
gpu: build/kernels-fresh
	$(PYTHON) -m tools.gpu_run $(ARGS)

$(DEMO)/ready: pyproject.toml
	$(PYTHON) -m venv $(DEMO)
	$(DEMO)/bin/pip install -q -e .
	touch $@

# lsnms would force an old Numba, and the other two a second OpenCV: the test extra has what they import.
$(DEV)/ready: pyproject.toml
	$(PYTHON) -m venv $(DEV)
	$(DEV)/bin/pip install -q -e ".[test]"
	$(DEV)/bin/pip install -q --no-deps lsnms "python-doctr==1.1.*" "ultralytics==8.4.*"
	touch $@

# Numba does not notice an edit to a function that a kernel calls in another file.
build/kernels-fresh: $(wildcard kernels/cpu/*/*.py) quadnms/_core/contracts.py
	rm -rf kernels/cpu/*/__pycache__
	mkdir -p build
	touch $@
