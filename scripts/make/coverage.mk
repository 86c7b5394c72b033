# Line coverage of the CPU side by the C suite and the fault test.

COVERED := plugin kernels host/loader host/files
LEAST_COVERAGE := 90

.PHONY: coverage report-coverage
coverage: ## Lines that the C tests reach, per folder; fails below 90%
	@scripts/install-packages gcovr
	@mkdir -p $(BUILD)/coverage && find $(BUILD)/coverage -name '*.gcda' -delete
	@$(MAKE) BUILD=$(BUILD)/coverage CFLAGS='-O1 -g --coverage' $(INSTRUMENTED) report-coverage

report-coverage: test-c test-faults
	@gcovr --gcov-ignore-parse-errors $(addprefix $(BUILD)/obj/,$(COVERED)) --json $(BUILD)/lines.json --txt $(BUILD)/lines.txt
	@failed=0; for folder in $(COVERED); do \
		summary=$$(gcovr -a $(BUILD)/lines.json -f $$folder/ -o $(BUILD)/folder.txt -s --fail-under-line $(LEAST_COVERAGE)) || failed=1; \
		printf '%-16s%s\n' $$folder "$$(echo "$$summary" | grep ^lines)"; \
	done; \
	echo "Each folder needs $(LEAST_COVERAGE)%. The lines that were missed are in $(BUILD)/lines.txt"; exit $$failed
