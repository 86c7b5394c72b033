# The benchmark. This file sorts after python.mk, whose variables it uses.

## BENCH=OPTIONS  For `make bench`, such as '--only is-max --without JAX'; try --help

.PHONY: bench bench-docs lint-bench
bench: python $(VENV)/has-bench ## Time rowbin beside the memory ceilings and the installed peers
	PYTHONPATH=$(abspath $(BUILD)/python):scripts $(VENV)/bin/python -m bench --out $(BUILD)/bench.json $(BENCH)

bench-docs: $(VENV)/has-bench ## Redraw docs/performance.md from the JSON in docs/performance/
	PYTHONPATH=scripts $(VENV)/bin/python -m bench.publish

lint: lint-bench

lint-bench: $(VENV)/has-lint
	$(VENV)/bin/mypy --cache-dir $(BUILD)/mypy scripts/bench
