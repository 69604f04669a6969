PYTHON ?= python3
BIN := .venv/bin

.PHONY: .venv demo test lint docs

# Set-up alone. The stamp is written last, so an interrupted install starts again.
.venv: .venv/.installed

.venv/.installed: setup.py constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '.[pcs,ros,test,lint]'
	touch $@

# A namespace of its own keeps the demo off the topics of any robot on the network.
demo: .venv
	ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST $(BIN)/gaze-search ros search namespace:=demo \
		source:="$$($(BIN)/python -m gaze_search.samples)" target:=tie \
		detector:=facebook/detr-resnet-50 once:=true plot:=demo.png
	@echo "The search is drawn in demo.png."

docs: .venv
	$(BIN)/python docs/write_settings.py

lint: .venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest
