# make fuzz        fuzz each kind of file for FUZZ_SECONDS, under ASan and UBSan; -j runs them together
# make fuzz-KIND   only one. It needs clang. Logs, corpora and any failing input are in build/fuzz/KIND/

FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_BUILD := $(BUILD)/fuzz
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -w
FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))

# A kind has its seeds here and in tests/fuzz/seeds/KIND/. Its program is tests/fuzz/KIND.c, or one that several share.
MODEL_KINDS := safetensors json npy pickle zip onnx hdf5
INPUT_KINDS := csv array sound
STORED_KINDS := checkpoint results journal
FUZZ_KINDS := $(MODEL_KINDS) keras folder layouts text $(INPUT_KINDS) $(STORED_KINDS)
$(MODEL_KINDS:%=fuzz-%): FUZZER = model
$(INPUT_KINDS:%=fuzz-%): FUZZER = input
$(STORED_KINDS:%=fuzz-%): FUZZER = stored

fixtures_named = $(wildcard $(addprefix tests/fixtures/,$(1)))
safetensors.seeds = $(call fixtures_named,*/*.safetensors) tests/analysis/vegrad/data/format_1.safetensors
json.seeds = $(call fixtures_named,torch/one.json)
npy.seeds = $(call fixtures_named,torch/*.npy whole/square.npy)
pickle.seeds = $(call fixtures_named,torch/*.pkl torch/*legacy.pt)
zip.seeds = $(filter-out $(pickle.seeds),$(call fixtures_named,torch/*.pt torch/*.npz))
onnx.seeds = $(call fixtures_named,onnx/*.onnx whole/*.onnx)
hdf5.seeds = $(call fixtures_named,keras*/one*.h5 keras*/one.keras $(patsubst %,keras2/%.h5,windows outside huge linked))
keras.seeds = $(call fixtures_named,torch/shards/config.json)
folder.seeds = $(call fixtures_named,stacks/*/config.json torch/shards/*.index.json)
text.seeds = $(wildcard docs/lesson/story*.txt tests/fuzz/seeds/csv/*)
csv.seeds = $(call fixtures_named,*.csv)
array.seeds = $(call fixtures_named,*/*.npy)
checkpoint.seeds = $(wildcard tests/analysis/vegrad/data/*.checkpoint)
results.seeds = $(wildcard tests/analysis/vegrad/data/*.csv)
journal.seeds = $(wildcard tests/analysis/vegrad/data/*.journal)

.PHONY: fuzz fuzzers $(FUZZ_KINDS:%=fuzz-%)
fuzz: $(FUZZ_KINDS:%=fuzz-%)

fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC='$(FUZZ_CC)' OPENMP= CFLAGS='$(FUZZ_CFLAGS)' $(FUZZERS:%=$(FUZZ_BUILD)/fuzzers/%)

# Arithmetic has no branches that lead a fuzzer on, and to count them is slow. stored.c names the counters' section,
# which clang then cannot do in the same file.
ifneq ($(findstring fuzzer,$(CFLAGS)),)
$(BUILD)/obj/lib/linalg/%.o $(BUILD)/obj/tests/fuzz/stored.o: PART_CFLAGS = -fno-sanitize=fuzzer-no-link
$(BUILD)/obj/lib/linalg/strip_%.o: PART_CFLAGS = -fno-sanitize=fuzzer-no-link,undefined
endif

$(BUILD)/fuzzers/keras: LDFLAGS += -Wl,--wrap=container_open
$(BUILD)/fuzzers/stored: $(call objects,$(filter-out %/main.c,$(COMMAND_SOURCES)))
$(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(call sources_in,tests/fuzz/support)) $(COMMON) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(PROGRAM_LIBS) $(LIB_LIBS) -o $@

$(FUZZ_KINDS:%=fuzz-%): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/$*/corpus
	@cp --backup=numbered $($*.seeds) $(wildcard tests/fuzz/seeds/$*/*) $(FUZZ_BUILD)/$*/corpus
	@cd $(FUZZ_BUILD)/$* && OPENBLAS_NUM_THREADS=1 ../fuzzers/$(or $(FUZZER),$*) -max_total_time=$(FUZZ_SECONDS) \
	    -entropic=0 -timeout=60 -max_len=65536 -close_fd_mask=3 corpus 2>log || { tail -n 60 log; exit 1; }
	@echo "$*: $$(grep '^Done' $(FUZZ_BUILD)/$*/log)"
