#!/bin/sh
# The suite starts many drivers at once, so the flags and the archive of classes make the JVM start cheaply.
build=$(cd "$(dirname "$0")" && pwd -P)
exec java -XX:TieredStopAtLevel=1 -XX:CompileThresholdScaling=5 -XX:+UseSerialGC -XX:-UsePerfData -Xms32m \
	-XX:SharedArchiveFile="$build/driver.jsa" -Xlog:disable \
	-cp "$build/driver.jar:$build/seatlease-0.1.0.jar:$build/lib/gson.jar" Driver
