PYTHON ?= python3
SHELL := bash
VENV := .venv
IN_WORKSPACE := source $(VENV)/bin/activate && source install/setup.bash &&

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST
# The tests start hundreds of processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup torch browser robosuite demo studio test test-slow interop lint bench lock clean

setup:  ## The venv, the GL libraries and a colcon build
	@scripts/make-venv $(PYTHON) $(VENV)
	@scripts/install-gl
	$(VENV)/bin/colcon build --symlink-install --base-paths src

torch: setup  ## The same, with PyTorch for `demoforge train`
	@scripts/install-torch $(VENV)

browser: setup  ## Chromium and a WebXR emulator, for the studio's tests
	@scripts/install-browser $(VENV)

robosuite: setup  ## robosuite's demonstrations and meshes, for tests and benchmarks
	@scripts/install-robosuite $(VENV)

demo: setup  ## Record three scripted takes over ROS, generate 36 more, and export both
	$(IN_WORKSPACE) demoforge demo

studio: setup  ## Drive the simulated robot from a browser, and record takes
	$(IN_WORKSPACE) demoforge studio

test: lint  ## Every check, and every test but the slow ones
	$(IN_WORKSPACE) pytest -n 2 --dist loadgroup -m "not slow"

test-slow: torch browser robosuite  ## The long tests, one at a time
	$(IN_WORKSPACE) pytest -m slow

interop: setup  ## Load the exports in the real LeRobot and robomimic
	$(IN_WORKSPACE) interop/run

lint: torch
	$(IN_WORKSPACE) ruff check && ruff format --check && mypy && lint-imports

bench: torch browser robosuite  ## The figures in docs/performance.md
	$(IN_WORKSPACE) python -m bench

lock:  ## Pin again, after a change to the dependencies in pyproject.toml
	$(VENV)/bin/uv pip compile pyproject.toml --extra all --group dev --quiet \
		--excludes <(printf '%s\n' torch robotblockset) --universal --python-version 3.11 --no-header --no-annotate -o requirements.lock

clean:
	rm -rf $(VENV) .venv-interop build install log dist
