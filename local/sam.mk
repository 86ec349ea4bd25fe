# The functions under `sam local`, on DynamoDB Local. Included by the Makefile.

LOCAL_COMPOSE := docker compose --file local/compose.yaml
LOCAL_SAM_FLAGS := --env-vars local/env.json --docker-network seatlease

# Dummy credentials, so that neither the SDK nor SAM looks for real ones.
# DynamoDB Local accepts only letters and digits in them.
LOCAL_AWS := AWS_ACCESS_KEY_ID=local AWS_SECRET_ACCESS_KEY=local AWS_SESSION_TOKEN= \
	AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true \
	AWS_ENDPOINT_URL=http://127.0.0.1:8000 SAM_CLI_TELEMETRY=0

# For each FUNCTION: its logical id, then the placeholders in its sample event.
LOCAL_admin     := AdminFunction
LOCAL_checkout  := CheckoutFunction LICENSE_KEY
LOCAL_heartbeat := HeartbeatFunction LEASE_ID LEASE_SECRET
LOCAL_release   := ReleaseFunction LEASE_ID LEASE_SECRET
LOCAL_meter     := MeterFunction LICENSE_KEY
LOCAL_reaper    := ReaperFunction

LOCAL_ID = $(firstword $(LOCAL_$(FUNCTION)))
LOCAL_PLACEHOLDERS = $(filter-out $(LOCAL_ID),$(LOCAL_$(FUNCTION)))

.PHONY: local-up local-table local-down local-api local-invoke local-invoke-args

local-up: ## Start DynamoDB Local on 127.0.0.1:8000
	$(LOCAL_COMPOSE) up --detach --wait

local-table: local-up ## Create the table in DynamoDB Local
	$(LOCAL_AWS) SEATLEASE_TABLE=seatlease go run ./local/createtable

local-down: ## Stop DynamoDB Local and forget its data
	$(LOCAL_COMPOSE) down

# EAGER builds SAM's images before it listens. Otherwise the first request waits for
# that, and the seatlease command gives up after 15 s.
local-api: local-table ## Serve the functions on 127.0.0.1:3000 with sam local
	$(LOCAL_AWS) sam build
	$(LOCAL_AWS) sam local start-api --warm-containers EAGER $(LOCAL_SAM_FLAGS)

# Each call gets a new idempotency key, or every checkout would be a retry of the first.
local-invoke: local-invoke-args local-table ## Give FUNCTION=admin|checkout|heartbeat|release|meter|reaper its sample event
	$(LOCAL_AWS) sam build
	@sed -e "s|sample-idempotency-key|$$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')|" \
		$(foreach name,$(LOCAL_PLACEHOLDERS),-e 's|$(name)|$($(name))|g') events/$(FUNCTION).json \
		| $(LOCAL_AWS) sam local invoke $(LOCAL_ID) --event - $(LOCAL_SAM_FLAGS)

local-invoke-args:
	@: $(if $(LOCAL_ID),,$(error set FUNCTION to admin, checkout, heartbeat, release, meter or reaper))
	@: $(foreach name,$(LOCAL_PLACEHOLDERS),$(if $($(name)),,$(error FUNCTION=$(FUNCTION) needs $(name))))
