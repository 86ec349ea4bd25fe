.DEFAULT_GOAL := help

MOTO_VERSION          := 5.2.1
CFN_LINT_VERSION      := 1.51.0
GOLANGCI_LINT_VERSION := v2.15.0

# Tools come from PATH, or else are installed once under .tools/.
MOTO          := $(or $(shell command -v moto_server),.tools/moto/bin/moto_server)
CFN_LINT      := $(or $(shell command -v cfn-lint),.tools/cfn-lint/bin/cfn-lint)
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
JSLINT        := .tools/jslint
WITHMOTO      := bin/local/withmoto

PLATFORMS      := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
FUNCTIONS      := checkout heartbeat release meter reaper admin
BUILD_FUNCTION := CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build -tags lambda.norpc -trimpath -ldflags='-s -w'

.PHONY: help run build test guards soak bench bench-rush lint functions dist openapi $(WITHMOTO)

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-14s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

run: build ## Start the demo on 127.0.0.1:8080; FLAGS go to serve
	bin/seatlease serve --demo $(FLAGS)

build: ## Build bin/seatlease
	go build -o bin/seatlease ./cmd/seatlease

ifdef SEATLEASE_TEST_DYNAMODB
WITH_DYNAMODB :=
SHARING       := -p 1 # The packages share one DynamoDB.
else
WITH_DYNAMODB := "$(abspath $(WITHMOTO))" "$(abspath $(MOTO))"
SHARING       := -exec '$(WITH_DYNAMODB)' # Each package has a moto of its own.
test stack bench-functions: $(WITHMOTO) $(MOTO)
endif

PACKAGES := ./...

test: ## Run every test, on both stores and in each language that is installed; FLAGS go to go test
	go test $(SHARING) -timeout 30m $(FLAGS) $(PACKAGES)
	@$(MAKE) --no-print-directory test-clients

guards: ## Switch off each guard of the protocol, and see its test fail
	go run ./local/guards

OPERATIONS := 10000000
SIMULATE   := GOGC=400 go test ./internal/testkit/sim -timeout 0 -v -seed $$(date +%s)
SUMMARY    := awk '!/=== |--- PASS/; /^FAIL/ { bad = 1 } END { exit bad }'

soak: ## Simulate OPERATIONS from a new seed, and a tenth as many with sites, then see the simulation catch each guard that is off
	$(SIMULATE) -run TestSimulation -operations $(OPERATIONS) | $(SUMMARY)
	$(SIMULATE) -run TestSites -operations $$(($(OPERATIONS) / 10)) | $(SUMMARY)
	go run ./local/guards -simulation

bench: build ## Measure serve and the functions against baselines from the same run
	go run ./local/bench $(FLAGS) bin/seatlease
	$(if $(FLAGS),,$(MAKE) bench-functions bench-rush)

bench-rush: ## Simulate 10,000 clients that start at once on DynamoDB
	go test ./local/rush -count 1 -timeout 0 -v -clients 10000

lint: $(GOLANGCI_LINT) $(CFN_LINT) $(JSLINT)/installed ## Lint the Go, the templates, the console, the scripts and the clients
	go vet ./...
	$(GOLANGCI_LINT) run
	$(CFN_LINT) --include-checks I -- template.yaml infra/monitoring.yaml
	$(JSLINT)/node_modules/.bin/eslint --config $(JSLINT)/eslint.config.js internal/api/console/static local/jslint
	$(JSLINT)/node_modules/.bin/tsc --project $(JSLINT)/console.tsconfig.json
	shellcheck .ci/run internal/testkit/compat/testdata/generator/run.sh clients/java/driver/driver.sh
	@$(MAKE) --no-print-directory lint-checks lint-clients

functions: ## Build the Lambda functions into bin/
	for name in $(FUNCTIONS); do $(BUILD_FUNCTION) -o bin/$$name/bootstrap ./functions/$$name || exit; done

dist: ## Build the command for each platform, as archives in dist/
	rm -rf dist
	for platform in $(PLATFORMS); do \
		folder=seatlease-$${platform%/*}-$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -trimpath -ldflags='-s -w' -o dist/$$folder/ ./cmd/seatlease \
			&& cp -R README.md docs examples infra dist/$$folder \
			&& mkdir -p dist/$$folder/clients/node && cp -R $(addprefix clients/node/,README.md package.json src) dist/$$folder/clients/node \
			&& tar -C dist -czf dist/$$folder.tar.gz $$folder && rm -r dist/$$folder || exit; \
	done

openapi: ## Regenerate docs/openapi.json
	go test ./internal/api -run OpenAPIDocument -update

# `sam build` calls build-CheckoutFunction and its like.
build-%Function:
	$(BUILD_FUNCTION) -o "$(ARTIFACTS_DIR)/bootstrap" ./functions/$$(echo $* | tr A-Z a-z)

$(WITHMOTO):
	go build -o $@ ./local/withmoto

.tools/moto/bin/moto_server:
	python3 -m venv .tools/moto
	.tools/moto/bin/pip install --quiet 'moto[server]==$(MOTO_VERSION)'

.tools/cfn-lint/bin/cfn-lint:
	python3 -m venv .tools/cfn-lint
	.tools/cfn-lint/bin/pip install --quiet cfn-lint==$(CFN_LINT_VERSION)

# They are installed in a copy of their folder, because some npm packages hold Go files that ./... would match.
$(JSLINT)/installed: $(wildcard local/jslint/*)
	mkdir -p $(JSLINT)
	cp $^ $(JSLINT)
	npm ci --silent --prefix $(JSLINT)
	touch $@

$(GOLANGCI_LINT):
	GOBIN="$(abspath $(@D))" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

include clients/clients.mk
include local/sam.mk
include local/stack.mk
include local/checks.mk
