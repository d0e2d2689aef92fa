PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test lint table1 table2 table15 results weights bench

install: $(INSTALLED)

$(INSTALLED): setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/glacier annotate examples/demo.mgf --top 5

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# From download to training to the paper's tables; see docs/benchmarks.md.
GLACIER := $(BIN)/glacier
RUNS ?= runs
TRAIN ?= --config paper
PROTOCOL ?= paper
NIST ?= hr_msms_nist.SDF
SPLIT_random ?= random
SPLIT_scaffold ?= scaffold
DECOYS ?= --db pubchem
FOLD ?= test

.DELETE_ON_ERROR:
.SECONDARY:

table1: $(RUNS)/massspecgym-$(PROTOCOL)-mass.txt $(RUNS)/massspecgym-$(PROTOCOL)-formula.txt
	@cat $^

table2 table15: $(RUNS)/nist20-random.txt $(RUNS)/nist20-scaffold.txt
	@cat $^

$(RUNS):
	mkdir -p $@

# A model file exists before its training ends, so a stamp marks the end.
$(RUNS)/massspecgym.trained: | $(INSTALLED) $(RUNS)
	table="$$($(GLACIER) benchmark massspecgym-table)" && $(GLACIER) train "$$table" $(TRAIN) -o $(@:.trained=.safetensors)
	touch $@

$(RUNS)/massspecgym-$(PROTOCOL)-%.txt: $(RUNS)/massspecgym.trained
	$(GLACIER) benchmark massspecgym --challenge $* --protocol $(PROTOCOL) \
		--model $(<:.trained=.safetensors) -o $(@:.txt=.json) > $@

$(RUNS)/nist20-%.tsv: | $(INSTALLED) $(RUNS)
	$(GLACIER) benchmark nist20-table "$(NIST)" --split "$(SPLIT_$*)" -o $@

$(RUNS)/nist20-%.trained: $(RUNS)/nist20-%.tsv
	$(GLACIER) train $< $(TRAIN) -o $(@:.trained=.safetensors)
	touch $@

$(RUNS)/nist20-%.txt: $(RUNS)/nist20-%.trained
	$(GLACIER) benchmark nist20 "$(NIST)" --split "$(SPLIT_$*)" $(DECOYS) \
		--model $(<:.trained=.safetensors) -o $(@:.txt=.json) > $@

# The rest needs the open data set, in the folder DATA.
# Teachers of different ages err differently. Their names hold the seed and the epochs.
TEACHERS := $(foreach name,2-26 3-14 4-14 0-32,$(RUNS)/teacher-$(name).safetensors)

weights: $(RUNS)/distil.pack
	$(GLACIER) train $< --init $(firstword $(TEACHERS)) --config distil -o $(RUNS)/default.safetensors

$(RUNS)/distil.pack: $(TEACHERS:.safetensors=.trained)
	$(BIN)/python -m benchmarks.unlabelled "$(DATA)" 100000 > $(RUNS)/unlabelled.smi
	$(GLACIER) pack "$(DATA)/spectra.tsv.gz" --unlabelled $(RUNS)/unlabelled.smi $(TEACHERS:%=--teacher %) -o $@

$(RUNS)/teacher-%.trained: | $(INSTALLED) $(RUNS)
	$(GLACIER) train "$(DATA)/spectra.tsv.gz" --seed $(subst -, --epochs ,$*) -o $(@:.trained=.safetensors)
	touch $@

bench: | $(INSTALLED) $(RUNS)
	$(BIN)/python -m benchmarks.stages "$(DATA)" > $(RUNS)/stages.json
	$(BIN)/python -m benchmarks.speed "$(DATA)" > $(RUNS)/speed.json
	cp $(RUNS)/stages.json $(RUNS)/speed.json benchmarks/results/

results: results-formula results-mass results-casmi2016

results-casmi2016: | $(INSTALLED) $(RUNS)
	$(GLACIER) benchmark casmi2016 "$(DATA)/casmi2016" -o $(RUNS)/casmi2016.json
	cp $(RUNS)/casmi2016.json benchmarks/results/

results-%: | $(INSTALLED) $(RUNS)
	$(GLACIER) benchmark massspecgym --challenge $* --fold $(FOLD) --spectra "$(DATA)/spectra.tsv.gz" \
		--candidates "$(DATA)/candidates_$*.json.gz" -o $(RUNS)/retrieval_$*_$(FOLD).json
	cp $(RUNS)/retrieval_$*_$(FOLD).json benchmarks/results/
