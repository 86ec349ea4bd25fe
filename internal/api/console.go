package api

import (
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/seatlease/seatlease/internal/api/console"
)

// consoleRoutes go straight to the mux: they are pages, and no part of the OpenAPI document.
func consoleRoutes(_ *Service, api huma.API) {
	get := func(path string, handler http.HandlerFunc) {
		api.Adapter().Handle(&huma.Operation{Method: http.MethodGet, Path: path}, func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			handler(w, r)
		})
	}
	toConsole := http.RedirectHandler("/console/", http.StatusFound).ServeHTTP
	get("/{$}", toConsole)
	get("/console", toConsole)
	get("/console/{file...}", func(w http.ResponseWriter, r *http.Request) {
		if !console.Serve(w, r.PathValue("file")) {
			writeProblem(w, r, errNoRoute)
		}
	})
}
