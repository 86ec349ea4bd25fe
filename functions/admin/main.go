// Command admin is the Lambda function behind every route that has none of its own.
package main

import "github.com/seatlease/seatlease/internal/host/function"

func main() { function.Start(function.Admin) }
