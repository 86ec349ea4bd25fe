// Command release is the Lambda function behind DELETE /v1/leases/{id}.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Release) }
