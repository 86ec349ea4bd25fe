#!/bin/sh
# The suite starts many drivers, so the flags make the JVM start cheaply.
build=$(dirname "$0")
exec java -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto -XX:-UsePerfData \
	-cp "$build/driver.jar:$build/seatlease-0.1.0.jar:$build/lib/gson.jar" Driver
