"""One suite for every back end: a test that takes `ops` runs on the CPU kernels and on the Triton ones.

Without a card, a `triton` test gets the pretend one of tools/ptxrun, with a random schedule. A race fails it.
"""

import random
from contextlib import nullcontext

import pytest

from tests.backends import DEVICE, HAS_CARD, ON_PTX, WHY_NOT_ON_PTX, Ops
from tools import ptxrun

#: The kernels that the tests launched, and with xdist those of all workers.
_launched = set()


def pytest_addoption(parser):
    group = parser.getgroup("ptx", "Triton kernels without a card")
    group.addoption("--ptx-seed", type=int, help="the schedule and the rounding; by default a new one")
    group.addoption("--ptx-split", action="store_true", help="the lanes of a warp run out of step too")
    group.addoption("--ptx-capability", type=int, default=90, help="the architecture to compile for")
    group.addoption("--ptx-spills", action="store_true", help="fail if a kernel spills on sm_80 or sm_90")
    group.addoption("--ptx-every-kernel", action="store_true", help="fail if some kernel is never launched")


def pytest_configure(config):
    config.addinivalue_line("markers", "plants_races: races do not fail it, as it looks for them itself")
    options = config.option
    if not ON_PTX:
        if (options.ptx_spills or options.ptx_every_kernel) and not HAS_CARD:
            raise pytest.UsageError(WHY_NOT_ON_PTX)
        return
    if hasattr(config, "workerinput"):
        options.ptx_seed = config.workerinput["ptx_seed"]
    elif options.ptx_seed is None:
        options.ptx_seed = random.randrange(1, 10**6)
    ptxrun.settings.seed, ptxrun.settings.split = options.ptx_seed, options.ptx_split
    ptxrun.settings.contract = True


def pytest_collection_modifyitems(items):
    """Triton warns once in a process, so whichever test comes first must fail, if the kernel is ours."""
    for item in items:
        if item.get_closest_marker("triton") and item.path.parent.name != "ptxrun":
            item.add_marker(pytest.mark.filterwarnings("error::UserWarning:triton.knobs"))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["ptx_seed"] = node.config.option.ptx_seed


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _launched.update(getattr(node, "workeroutput", {}).get("launched", ()))


@pytest.fixture(params=["cpu", pytest.param("triton", marks=pytest.mark.triton)])
def ops(request):
    return Ops(request.param)


@pytest.fixture
def card(request):
    """Lets a test put tensors on `DEVICE`. Every `triton` test has it."""
    if DEVICE is None:
        pytest.skip(WHY_NOT_ON_PTX)
    with ptxrun.card(request.config.option.ptx_capability) if ON_PTX else nullcontext():
        yield


@pytest.fixture(autouse=True)
def _card_for_triton(request):
    if request.node.get_closest_marker("triton"):
        request.getfixturevalue("card")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
    finally:
        races = [f"a race: {first}, then {second}" for first, second in ptxrun.races]
        ptxrun.races.clear()
    faults = [] if item.get_closest_marker("plants_races") else races
    while ptxrun.compiled:
        from tools import spills

        kernel = ptxrun.compiled.pop()
        _launched.add(spills.full_name(kernel))
        if item.config.option.ptx_spills and spills.full_name(kernel).startswith("quadnms."):
            faults += spills.misfits(kernel)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    return result


def _never_launched(config):
    if not (ON_PTX and config.option.ptx_every_kernel):
        return []
    from tools.spills import declared_kernels

    return sorted(declared_kernels() - _launched)


def pytest_sessionfinish(session):
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["launched"] = list(_launched)
    elif _never_launched(session.config):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    if DEVICE is None:
        terminalreporter.line(f"The tests of the Triton kernels were skipped: {WHY_NOT_ON_PTX}")
    elif _launched:
        import triton

        terminalreporter.line(
            f"{len(_launched)} kernels ran as PTX for sm_{config.option.ptx_capability} from Triton "
            f"{triton.__version__}, with --ptx-seed {config.option.ptx_seed}"
        )
    for name in _never_launched(config):
        terminalreporter.line(f"FAILED: no test launches {name}", red=True)
