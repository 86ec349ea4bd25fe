#!/bin/sh
# Node reads SSL_CERT_FILE only from version 22.15 on, and only on Linux.
if [ -n "${SSL_CERT_FILE:-}" ]; then export NODE_EXTRA_CA_CERTS="$SSL_CERT_FILE"; fi
exec node "$(dirname "$0")/app/driver.js"
