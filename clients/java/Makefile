# Maven fetches the libraries and tools that pom.xml pins. Each run of it is slow, so results are kept in build/.
MVN := MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC $$MAVEN_OPTS" mvn --batch-mode --no-transfer-progress
JAR := build/seatlease-0.1.0.jar

.PHONY: driver test lint package
.DELETE_ON_ERROR:

driver: build/driver

test:
	$(MVN) test

# The compiler is the type checker. It fails on any warning, here and when `make test` compiles the tests.
lint: build/driver build/linted

package: $(JAR)

$(JAR): pom.xml $(shell find src/main)
	$(MVN) --quiet -Dmaven.test.skip package dependency:copy-dependencies
	touch $@

build/driver: $(JAR) driver/Driver.java driver/driver.sh
	javac -J-XX:TieredStopAtLevel=1 --release 17 -Xlint:all -Werror -cp $(JAR) -d build/driver-classes driver/Driver.java
	jar --create --file build/driver.jar -C build/driver-classes .
	install -m 755 driver/driver.sh $@

build/linted: pom.xml checkstyle.xml $(shell find src driver)
	$(MVN) --quiet checkstyle:check
	touch $@
