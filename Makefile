# The everyday commands. Each installs what it lacks; docs/development.md has the details.
CMAKE = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
CLANG = -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
DEMO = build/demo
FUZZ_SECONDS = 30
PREFIX = /usr/local

.PHONY: seaweedfs
.PHONY: all demo test test-slow test-asan test-tsan asan fuzz lint bench bench-sql bench-partitions bench-spatial clean
.NOTPARALLEL:
.DELETE_ON_ERROR:

all: build/build.ninja
	@cmake --build build --target calve

build/build.ninja: scripts/install-packages
	@scripts/install-packages build
	$(CMAKE) -B build -DCALVE_TESTS=ON
	@touch $@

.PHONY: libraries install wheel test-portable test-install check-arm
libraries: build/build.ninja
	@cmake --build build --target installable

install: libraries
	cmake --install build --prefix '$(PREFIX)'

wheel: libraries .venv/test.done
	.venv/bin/pip wheel . --wheel-dir build/wheel --config-settings build-dir=build

demo: all $(DEMO)/sales.csv
	build/calve load $(DEMO)/sales.csv --into sales --warehouse $(DEMO)/warehouse \
	    --partition-by 'day(sold_at)' --cluster-by 'store_id, product_id'
	build/calve inspect sales --warehouse $(DEMO)/warehouse

# Order-only: a new sample under the old name would be a changed file, which a load refuses.
$(DEMO)/sales.csv: | examples/sales.awk
	@mkdir -p $(@D)
	awk -f examples/sales.awk > $@

test: all .venv/test.done
	cmake --build build
	ctest --test-dir build --parallel $$(nproc) --output-on-failure
	.venv/bin/pytest -n auto $(PYTEST_FLAGS)

test-slow: libraries .venv/test.done .venv/spark.done build/jars/done seaweedfs
	@scripts/install-packages postgis
	@scripts/install-packages shells
	.venv/bin/pytest -n auto --dist loadgroup -m slow --ignore tests/test_spark.py $(PYTEST_FLAGS)
	.venv/bin/pytest -m slow tests/test_spark.py # a process can have only one Spark session

.PHONY: test-catalogs
test-catalogs: libraries .venv/test.done .venv/spark.done build/jars/done seaweedfs
	.venv/bin/pytest -m '' --whole-sweeps tests/test_catalog*.py $(PYTEST_FLAGS)

# What a processor without AVX2 runs, an Arm for one.
test-portable:
	CALVE_CPU=portable $(MAKE) test test-slow

check-arm: build/build.ninja
	scripts/check-arm

# As in test-slow, but pip compiles its clone from the start.
test-install: libraries .venv/test.done
	@scripts/install-packages shells
	CALVE_FROM_SCRATCH=1 .venv/bin/pytest -m slow tests/test_install.py $(PYTEST_FLAGS)

.PHONY: test-faults
test-faults: all .venv/test.done
	.venv/bin/pytest -n auto -m '' --whole-sweeps tests/test_sweeps.py $(PYTEST_FLAGS)

asan: build/build.ninja
	@scripts/install-packages clang
	$(CMAKE) -B build-asan $(CLANG) -DCALVE_TESTS=ON -DCALVE_FUZZ=ON -DCALVE_SANITIZE=address,undefined
	cmake --build build-asan

test-asan: asan .venv/test.done
	ctest --test-dir build-asan --parallel $$(nproc) --output-on-failure
	CALVE_BINARY=build-asan/calve .venv/bin/pytest -n auto $(PYTEST_FLAGS)
	CALVE_BINARY=build-asan/calve ASAN_OPTIONS=detect_leaks=0 \
	    LD_PRELOAD="$$(clang -print-file-name=libclang_rt.asan-$$(uname -m).so) libstdc++.so.6" \
	    .venv/bin/pytest -n auto tests/test_python*.py

test-tsan: build/build.ninja .venv/test.done
	@scripts/install-packages clang
	$(CMAKE) -B build-tsan $(CLANG) -DCALVE_SANITIZE=thread
	cmake --build build-tsan
	CALVE_BINARY=build-tsan/calve .venv/bin/pytest -n auto -m 'threads and not slow' $(PYTEST_FLAGS)

fuzz: asan
	scripts/fuzz build-asan $(FUZZ_SECONDS)

lint: build/build.ninja .venv/test.done .venv/lint.done
	@scripts/install-packages clang
	scripts/lint

bench: all .venv-bench/bench.done .venv-chdb/bench.done
	@scripts/install-packages perf
	.venv-bench/bin/python bench/run.py $(BENCH_FLAGS)

.PHONY: bench-wide bench-commits bench-chart
bench-wide: libraries .venv-bench/bench.done .venv-chdb/bench.done
	.venv-bench/bin/python bench/run_wide.py $(BENCH_FLAGS)

bench-commits: all .venv-bench/bench.done
	.venv-bench/bin/python bench/run_commits.py $(BENCH_FLAGS)

bench-chart: .venv-bench/bench.done
	.venv-bench/bin/python bench/chart.py $(BENCH_FLAGS)

bench-sql: all .venv-bench/bench.done
	.venv-bench/bin/python bench/run_sql.py $(BENCH_FLAGS)

.PHONY: bench-formats
bench-formats: all .venv-bench/bench.done .venv/test.done .venv-chdb/bench.done
	.venv-bench/bin/python bench/run_formats.py $(BENCH_FLAGS)

.PHONY: bench-shards
bench-shards: all .venv-bench/bench.done
	@scripts/install-packages postgis
	.venv-bench/bin/python bench/run_shards.py $(BENCH_FLAGS)

.PHONY: bench-maintain
bench-maintain: all .venv-bench/bench.done .venv/test.done .venv/spark.done build/jars/done
	.venv/bin/python bench/run_maintain.py $(BENCH_FLAGS)

.PHONY: bench-spark bench-planning
bench-spark: libraries .venv/test.done .venv/spark.done build/jars/done seaweedfs
	.venv/bin/python bench/run_spark.py $(BENCH_FLAGS)

bench-planning: libraries .venv/test.done
	.venv/bin/python bench/run_planning.py
	.venv/bin/python bench/run_tasks.py $(BENCH_FLAGS)

.PHONY: bench-python
bench-python: libraries .venv-bench/bench.done
	.venv-bench/bin/python bench/run_python.py $(BENCH_FLAGS)

.PHONY: bench-incremental
bench-incremental: all .venv-bench/bench.done .venv/test.done .venv/spark.done build/jars/done
	.venv/bin/python bench/run_incremental.py $(BENCH_FLAGS)

.PHONY: bench-buckets
bench-buckets: all .venv/test.done .venv/bench-buckets.done seaweedfs
	.venv/bin/python bench/run_buckets.py $(BENCH_FLAGS)

bench-partitions: all .venv-bench/bench.done
	.venv-bench/bin/python bench/run_partitions.py $(BENCH_FLAGS)

bench-spatial: all .venv-spatial/bench.done
	@scripts/install-packages postgis
	.venv-spatial/bin/python bench/run_spatial.py $(BENCH_FLAGS)

.venv/%.done: requirements/%.txt
	scripts/install-python .venv $<
	@touch $@

# Apart from the tests' environment, whose DuckDB is held back to match its Iceberg extension.
.venv-bench/bench.done: requirements/bench.txt
	scripts/install-python .venv-bench $<
	.venv-bench/bin/python -m compileall -qq -j0 .venv-bench/lib # so that no timed run does
	@touch $@

.venv-chdb/bench.done: requirements/bench-chdb.txt
	scripts/install-python .venv-chdb $<
	.venv-chdb/bin/python -m compileall -qq -j0 .venv-chdb/lib
	@touch $@

.venv-spatial/bench.done: requirements/bench-spatial.txt
	scripts/install-python .venv-spatial $<
	@touch $@

build/jars/done: requirements/jars.txt
	@scripts/install-packages java
	rm -rf $(@D)
	xargs -I{} mvn --quiet --batch-mode dependency:copy -Dartifact={} -DoutputDirectory=$(@D) < $<
	@touch $@

# From conda-forge. Without micromamba, the tests that need it are skipped.
seaweedfs:
	@test -x build/seaweedfs/bin/weed || ! command -v micromamba >/dev/null || \
	    micromamba create --quiet --yes --prefix $(CURDIR)/build/seaweedfs --override-channels --channel conda-forge seaweedfs=4.18

clean:
	rm -rf build build-asan build-tsan
