export DOTNET_CLI_TELEMETRY_OPTOUT := 1
export DOTNET_NOLOGO := 1
export DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE := 1
export DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK := 1
export DOTNET_GENERATE_ASPNET_CERTIFICATE := false
export DOTNET_CLI_USE_MSBUILD_SERVER := 0
export MSBUILDDISABLENODEREUSE := 1
# The compiler runs too briefly to gain from profiling itself.
export DOTNET_TieredPGO := 0

# The analyzers take longer than the compiler, so only lint runs them.
OPTIONS := --configuration Release --disable-build-servers --verbosity quiet -p:RunAnalyzers=false
SETTINGS := Makefile Directory.Build.props nuget.config .editorconfig
LIBRARY := $(wildcard src/*) $(SETTINGS)

.DELETE_ON_ERROR:
.PHONY: driver test lint package

package: build/packed
driver: build/driver
lint: build/linted

test: build/tests-built
	dotnet build/bin/Seatlease.Tests/release/Seatlease.Tests.dll

# NuGet never unpacks a version twice, so the copy that the driver was built with must go.
build/packed: $(LIBRARY) README.md
	rm -rf build/installed
	dotnet pack src $(OPTIONS)
	touch $@

# The script names dotnet in full, so its caller needs neither PATH nor DOTNET_ROOT.
# The suite starts many drivers at once, and the variable makes each start cheaper.
build/driver: build/packed $(wildcard driver/*)
	dotnet build driver $(OPTIONS)
	printf '#!/bin/sh\nDOTNET_EnableWriteXorExecute=0 exec "%s" "%s"\n' "$$(command -v dotnet)" "$(CURDIR)/build/bin/Seatlease.Driver/release/Seatlease.Driver.dll" > $@
	chmod +x $@

build/tests-built: build/packed $(wildcard tests/*)
	dotnet build tests $(OPTIONS)
	touch $@

# dotnet format misses the analyzers' warnings, so a build in a configuration of its own looks for those.
build/linted: build/packed $(wildcard driver/* tests/*)
	dotnet build Seatlease.sln --configuration Debug --disable-build-servers --verbosity quiet
	dotnet format Seatlease.sln --verify-no-changes --no-restore
	touch $@
