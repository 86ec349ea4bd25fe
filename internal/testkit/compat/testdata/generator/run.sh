#!/bin/sh
# Has the release's own code write testdata/7e8cdc1, and then pass the tests on it.
# Run it from the root of a clone that has the commit:
#
#   internal/testkit/compat/testdata/generator/run.sh            # the listings
#   internal/testkit/compat/testdata/generator/run.sh stored     # also the data, with new random ids
#
# It is needed only to pin more of the release, never to make a test pass.
set -eu
commit=7e8cdc1
compat=internal/testkit/compat
generators=TestWriteListings
[ "${1-}" = stored ] && generators="$generators|TestWriteStored"

release=$(mktemp -d)
trap 'rm -rf "$release"' EXIT
git archive $commit | tar -x -C "$release"
mkdir -p "$release/internal/testkit"
cp -R $compat "$release/$compat"
cp $compat/testdata/generator/listings_test.go "$release/$compat/write_listings_test.go"
cp $compat/testdata/generator/stored_test.go "$release/$compat/write_stored_test.go"
cp cmd/seatlease/compat_test.go "$release/cmd/seatlease"
cp $compat/testdata/generator/commands_test.go "$release/cmd/seatlease/write_commands_test.go"

(
	cd "$release"
	# The release had these packages in other places.
	perl -pi -e '
		s{internal/testkit/apitest}{internal/api/apitest};
		s{internal/testkit/tabletest}{internal/table/tabletest};
		s{internal/testkit/expect}{internal/expect};
		s{internal/host"}{internal/api"};
		s{host\.Config}{api.Config};
	' $compat/*.go cmd/seatlease/compat_test.go
	go test -run "$generators" ./$compat ./cmd/seatlease
)
cp -R "$release/$compat/testdata/$commit" $compat/testdata
cd "$release"
go test -skip TestWrite ./$compat
go test -run Released ./cmd/seatlease
