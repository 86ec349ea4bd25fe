package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/seatlease/seatlease/internal/lib/jwk"
)

// publicRoutes need no credential, and none of them touches the store.
func publicRoutes(s *Service, api huma.API) {
	public := []string{"Public"}
	route(api, "", huma.Operation{
		Method: http.MethodGet, Path: "/.well-known/jwks.json",
		OperationID: "publicKeys", Summary: "Get the keys that verify tokens", Tags: public,
	}, func(context.Context, *struct{}) (*answer[jwk.KeySet], error) {
		return &answer[jwk.KeySet]{s.Keyring.PublicKeys()}, nil
	})
	route(api, "", huma.Operation{
		Method: http.MethodGet, Path: "/healthz",
		OperationID: "health", Summary: "See that the service is running", Tags: public,
		SkipValidateParams: true, // monitors add parameters to get past caches
	}, func(context.Context, *struct{}) (*answer[Health], error) {
		return &answer[Health]{Health{"ok"}}, nil
	})
	route(api, "", huma.Operation{
		Method: http.MethodGet, Path: "/openapi.json", Hidden: true,
	}, s.openAPIHandler())
}

// Health is the answer of a running service.
type Health struct {
	Status string `json:"status"`
}
