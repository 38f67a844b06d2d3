"""Triton kernels. Private: they trust their input, and may change in any release.

Triton has traps of its own:

- A process either interprets or compiles. `TRITON_INTERPRET` must be set before triton is imported.
- Variables that start as one value, and are only renamed in a run-time loop (`a, b = b, new`), interpret
  rightly and compile wrongly: Triton carries just one of them. Start each from a value of its own.
- `break`, `if` on a block, and a loop variable that changes type or shape (`_` too) do not compile.
- Annotate sizes `tl.int32` or `tl.int64`, or each new size may compile again. Annotate tuples `tl.tuple`.
- Under 3.6 the interpreter fails on `for` over a run-time bound: use `while`. It has no `libdevice`, and its
  bfloat16 arithmetic is wrong, so convert after loading.
- `tl.minimum` treats NaN differently from one version to the next: find NaN by comparing.
- A kernel that branches on what other programs write must fill its warps, or copies of a lane can disagree.
  Such memory is read as volatile and written by atomics.
"""
