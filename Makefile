PYTHON ?= python3
SHELL := bash
VENV := .venv
IN_WORKSPACE := source $(VENV)/bin/activate && source install/setup.bash &&

export ROS_AUTOMATIC_DISCOVERY_RANGE := LOCALHOST

.PHONY: setup demo test lint bench lock clean

setup: $(VENV)/.synced  ## The venv, the GL libraries and a colcon build
	@scripts/install-gl
	$(VENV)/bin/colcon build --symlink-install --base-paths src

demo: setup  ## Record three scripted takes over ROS
	$(IN_WORKSPACE) demoforge demo

test: lint  ## Every check and every test
	$(IN_WORKSPACE) pytest

lint: setup
	$(IN_WORKSPACE) ruff check && ruff format --check && mypy && lint-imports

bench: setup  ## The figures in docs/performance.md
	$(IN_WORKSPACE) python -m bench

lock:  ## Pin again, after a change to the dependencies in pyproject.toml
	$(VENV)/bin/uv pip compile pyproject.toml --extra all --group dev --quiet \
		--universal --python-version 3.11 --no-header --no-annotate -o requirements.lock

clean:
	rm -rf $(VENV) build install log dist

$(VENV)/.synced: requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' \
		|| { echo "demoforge needs Python 3.11 to 3.13. Name one: make PYTHON=python3.12"; exit 1; }
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --constraint requirements.lock uv
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --requirement requirements.lock
	touch $@
