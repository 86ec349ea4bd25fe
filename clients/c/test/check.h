/* What the C and the C++ tests share. library_test.go runs them, and sets their environment. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

static const char *setting(const char *name) {
    const char *value = getenv(name);
    CHECK(value);
    return value;
}

#endif
